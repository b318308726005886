"""The parts of card-report that are neither a test run nor a command of grainless. Each gets a process of its own."""

import json
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.cuda.probe import describe
from grainless.weights.errors import GrainlessError
from grainless.weights.importer import import_weights
from grainless.weights.store import WeightStore

_PACKAGES_OF_NOTE = ("cupy", "cuda", "nvidia", "numpy", "mitsuba", "pyopengl", "pytest", "click")


def machine() -> None:
    print(f"Python {sys.version}", json.dumps(describe()), sep="\n")
    packages = sorted(f"{package.name} {package.version}" for package in metadata.distributions())
    print(*(package for package in packages if package.lower().startswith(_PACKAGES_OF_NOTE)), sep="\n")
    if shutil.which("nvidia-smi"):
        subprocess.run(["nvidia-smi"], check=False, timeout=10)


def weights(stand_by: str) -> None:
    from tests.gpu.cuda.support import HAS_OIDN, PLAIN_WIDTHS, random_network, write_network
    from tests.support.oracle import oidn_library

    if HAS_OIDN:
        import_weights(oidn_library())
    if WeightStore().find("rt_hdr_alb_nrm"):
        print("Intel's weights are here.")
    else:
        write_network(Path(stand_by), random_network(PLAIN_WIDTHS))
        print("Intel's weights are not here, so the benchmark takes random ones, with the same count of operations.")


def known_answer() -> None:
    engine = CudaEngine(None)
    print(f"{engine.device_name} gives the known answer.", *engine.notices, *engine.refusals, sep="\n")
    engine.close()


if __name__ == "__main__":
    try:
        if sys.argv[1] == "weights":
            weights(sys.argv[2])
        else:
            {"machine": machine, "known-answer": known_answer}[sys.argv[1]]()
    except GrainlessError as error:
        sys.exit(str(error))
