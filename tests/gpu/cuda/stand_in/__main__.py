"""Runs a module on the stand-in, as in `python -m tests.gpu.cuda.stand_in grainless.app.cli.main denoise ...`."""

import argparse
import runpy
import sys

from . import install

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--architecture", type=int, default=86)
parser.add_argument("--name", default="Stand-in GeForce", help="only a GeForce GPU sums in half")
parser.add_argument("module")
parser.add_argument("arguments", nargs=argparse.REMAINDER)
options = parser.parse_args()
install(setattr, options.architecture, options.name)
sys.argv[1:] = options.arguments
runpy.run_module(options.module, run_name="__main__", alter_sys=True)
