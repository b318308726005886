"""Has Cycles render scenes, in another Python that has `bpy`."""

import json
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from numpy.random import Generator

from ...gpu.transfer import Image
from ...weights.errors import GrainlessError
from . import blender
from .cycles_scenes import random_scene
from .passes import SamplePlan

_LAYERS = {"Combined": "RGB", "Denoising Albedo": "RGB", "Denoising Normal": "XYZ"}
_CHANNELS = [f"ViewLayer.{layer}.{part}" for layer, parts in _LAYERS.items() for part in parts]


def _read(path: Path) -> Image:
    image = oiio.ImageBuf(str(path))
    return np.asarray(image.get_pixels(oiio.FLOAT))[..., [image.spec().channelindex(name) for name in _CHANNELS]]


class CyclesScenes:
    """Starts Blender at the first scene, and keeps it until closed."""

    def __init__(self, python: Path) -> None:
        self._python = python
        self._process: subprocess.Popen[str] | None = None

    def render_passes(self, rng: Generator, plan: SamplePlan, kind: str | None = None) -> Image:
        """(passes, H, W, 9): colour, albedo and normal."""
        settings, arrays = random_scene(rng, plan.size_px, kind)
        with tempfile.TemporaryDirectory(prefix="grainless-") as name:
            folder = Path(name)
            (folder / "settings.json").write_text(json.dumps(settings | plan._asdict()))
            np.savez(folder / "arrays.npz", **arrays)
            self._ask(folder)
            return np.stack([_read(folder / f"{index}.exr") for index in range(len(plan.pass_samples))])

    def _ask(self, folder: Path) -> None:
        if self._process is None:
            # -I keeps the script's neighbours and our own packages off its path.
            command, pipe = [str(self._python), "-I", blender.__file__], subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True)
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(str(folder)), file=self._process.stdin, flush=True)
        last_line = "it printed nothing"
        for line in self._process.stdout:
            if blender.DONE in line:
                return
            last_line = line.strip() or last_line
        raise GrainlessError(f"{self._python} stopped ({last_line}): it must be a Python with bpy 5.0 installed")

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
