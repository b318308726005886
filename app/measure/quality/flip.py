"""NVIDIA's FLIP, for display values and for linear light. Also runs as a script, so it imports nothing of grainless."""

import importlib.util
import io
import subprocess
import sys
import threading

import numpy as np
from numpy.typing import NDArray

_Image = NDArray[np.float32]

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
_DARKEST = 1e-6  # the library takes a reference's median to be at least 2^-23
_BRIGHTEST = 1e9  # it squares values after as many as 25 stops of exposure


def flip_missing() -> str | None:
    """Why there are no FLIP figures, if there are none."""
    if importlib.util.find_spec("flip_evaluator"):
        return None
    return (
        "FLIP is left out: flip-evaluator is not installed, as it has no wheel for some Pythons and platforms; "
        "with a C++ compiler, `pip install flip-evaluator` builds it"
    )


def _within_reach(image: _Image, reference: _Image) -> tuple[_Image, _Image, dict[str, float]]:
    """HDR-FLIP takes its exposures from the reference, and ends the process if that is too dark to give any."""
    image, reference = image.clip(0, _BRIGHTEST), reference.clip(0, _BRIGHTEST)
    peak = float((reference @ _LUMINANCE).max())
    if peak >= _DARKEST:
        return image, reference, {}
    if peak < 1 / _BRIGHTEST**2:
        return image, reference, {"startExposure": 0.0, "stopExposure": 0.0, "numExposures": 2}
    # The measure does not depend on a scale that both share.
    return (image / peak).clip(0, _BRIGHTEST), reference / peak, {}


def _evaluate(image: _Image, reference: _Image, hdr: bool) -> _Image:
    import flip_evaluator

    parameters: dict[str, float] = {}
    if hdr:
        image, reference, parameters = _within_reach(image, reference)
    error_map, _, _ = flip_evaluator.evaluate(
        np.array(reference, np.float32, order="C"),
        np.array(image, np.float32, order="C"),
        "HDR" if hdr else "LDR",
        inputsRGB=not hdr,  # despite its name, this says that they are sRGB-encoded
        applyMagma=False,
        computeMeanError=False,
        parameters=parameters,
    )
    return np.array(error_map[..., 0], np.float32)


def flip_map(image: _Image, reference: _Image, hdr: bool = False) -> _Image:
    """The (H, W) error of two finite (H, W, 3) images: sRGB-encoded or, with `hdr`, linear.

    The library holds the GIL from start to end, which from a worker thread would freeze the window.
    So any thread but the main one hands the job to a child process.
    """
    if threading.current_thread() is threading.main_thread():
        return _evaluate(image, reference, hdr)
    request = io.BytesIO()
    np.save(request, np.stack([image, reference]))
    # -P keeps this folder's modules from shadowing others of the same name.
    command = [sys.executable, "-P", __file__, "hdr" if hdr else "ldr"]
    child = subprocess.run(command, input=request.getvalue(), capture_output=True)
    if child.returncode != 0:
        last_lines = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise ChildProcessError(*last_lines or [f"exit status {child.returncode}"])
    return np.frombuffer(child.stdout, np.float32).reshape(image.shape[:2]).copy()


if __name__ == "__main__":
    pair = np.load(io.BytesIO(sys.stdin.buffer.read()))
    sys.stdout.buffer.write(_evaluate(pair[0], pair[1], sys.argv[1] == "hdr").tobytes())
