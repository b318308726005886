"""For scripts/check-platforms. `expect` stores OIDN's results here; `check` runs on the other platform."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import grainless.gpu
from grainless.app.measure.bench.timing import difference, render_of_size
from grainless.gpu import Denoiser, blend
from grainless.gpu.cpu.binding import instruction_sets
from grainless.gpu.cpu.engine import CpuEngine

IMAGES = render_of_size(90, 61)
QUALITIES = ("fast", "balanced", "high")


def expect(folder):
    from grainless.weights.importer import import_weights
    from tests.support.oracle import oidn_denoise, oidn_library

    import_weights(oidn_library())
    np.savez(folder / "oidn.npz", **{each: oidn_denoise(*IMAGES, quality=each, clean_aux=True) for each in QUALITIES})


def check_kernel(folder):
    for name in instruction_sets():
        for quality, wanted in np.load(folder / "oidn.npz").items():
            with Denoiser(quality=quality, backend="cpu") as denoiser:
                denoiser.engine = CpuEngine(name)
                error = difference(denoiser(*IMAGES, clean_aux=True), wanted)[0]
            print(f"{sys.platform} {platform.machine()}, {name}, {quality}: {error:.1e} from OIDN")
            assert error < 1e-3

    with Denoiser(quality="realtime", backend="cpu") as denoiser:
        history, motion = denoiser.history(), np.full((61, 90, 2), 0.3, np.float32)
        frames = [(color, *IMAGES[1:]) for color in (IMAGES[0], IMAGES[0] * np.float32(1.1))]
        found = [denoiser(*frame, motion=motion, history=history) for frame in frames]
        past, now = (blend.prepare(frame[0], denoiser(*frame), *frame[1:]) for frame in frames)
    np.testing.assert_allclose(found[1], blend.with_past(now, past, motion, 3)[0].root ** 2, rtol=1e-3, atol=1e-5)
    print("the temporal blend matches its definition")


def check_commands():
    def run(*arguments):
        command = [sys.executable, "-m", "grainless.app.cli.main", *arguments]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stderr
        return done.stdout

    os.chdir(tempfile.mkdtemp())
    for name in ("shot.1.exr", "shot.2.exr", "渲染.exr"):
        shutil.copy(Path(grainless.gpu.__file__).parents[1] / "assets" / "sample.exr", name)
    quick = "--quality", "realtime", "--backend", "cpu"
    assert b"watching shot.*.exr" in run("denoise", "shot.*.exr", "-o", "out/", "--watch", "--frames", "1-2", *quick)
    run("denoise", "shot.1.exr", "-o", "shot.1.exr", "--overwrite", *quick)
    assert b"denoised with" in run("inspect", "shot.1.exr") and b"albedo" in run("inspect", "渲染.exr")
    print("--watch with a glob, --overwrite and a piped inspect work")


if __name__ == "__main__":
    if sys.argv[1] == "expect":
        expect(Path(sys.argv[2]))
    else:
        check_kernel(Path(sys.argv[2]))
        if sys.platform == "win32":
            check_commands()
