"""Runs `grainless denoise` in this process or another, in the current folder."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from grainless.app.cli.main import run
from tests.app.images.files import layered, write_exr


class Outcome(NamedTuple):
    status: int
    out: str
    err: list[str]

    @property
    def problems(self):
        return [line for line in self.err if not line.startswith("note: ")]


@pytest.fixture
def denoise(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(arguments, quality="fast"):
        status = run(["denoise", *shlex.split(arguments), "--backend", "cpu", *["--quality", quality] * bool(quality)])
        out, err = capfd.readouterr()
        return Outcome(status, out, err.splitlines())

    return call


def start(arguments, stderr=subprocess.STDOUT):
    command = [sys.executable, "-m", "grainless.app.cli.main", "denoise", "--backend", "cpu", "--quality", "fast"]
    return subprocess.Popen([*command, *arguments.split()], stdout=subprocess.PIPE, stderr=stderr, text=True)


def write_sequence(render, numbers, name="in/s.{:04d}.exr"):
    paths = [Path(name.format(number)) for number in numbers]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        write_exr(path, layered(render.crop(24, 32)))
    return paths


def listed(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def grain(clean, seed=0):
    """Unbiased noise, about that of four samples a pixel."""
    return (clean * np.random.default_rng(seed).gamma(4, 0.25, (*clean.shape[:2], 1))).astype(np.float32)
