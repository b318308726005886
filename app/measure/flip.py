"""NVIDIA's LDR FLIP. Also runs as a script, so it imports nothing of grainless."""

import io
import subprocess
import sys
import threading

import numpy as np
from numpy.typing import NDArray


def _evaluate(image: NDArray[np.float32], reference: NDArray[np.float32]) -> NDArray[np.float32]:
    import flip_evaluator

    error_map, _, _ = flip_evaluator.evaluate(
        np.array(reference, np.float32, order="C"),
        np.array(image, np.float32, order="C"),
        "LDR",
        inputsRGB=True,  # despite its name, this says that they are sRGB-encoded
        applyMagma=False,
        computeMeanError=False,
        parameters={},
    )
    return np.array(error_map[..., 0], np.float32)


def flip_map(image: NDArray[np.float32], reference: NDArray[np.float32]) -> NDArray[np.float32]:
    """The (H, W) error of two sRGB-encoded (H, W, 3) images.

    The library holds the GIL from start to end, which from a worker thread would freeze the window.
    So any thread but the main one hands the job to a child process.
    """
    if threading.current_thread() is threading.main_thread():
        return _evaluate(image, reference)
    request = io.BytesIO()
    np.save(request, np.stack([image, reference]))
    # -P keeps this folder's modules from shadowing others of the same name.
    child = subprocess.run([sys.executable, "-P", __file__], input=request.getvalue(), capture_output=True)
    if child.returncode != 0:
        last_lines = child.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise ChildProcessError(*last_lines or [f"exit status {child.returncode}"])
    return np.frombuffer(child.stdout, np.float32).reshape(image.shape[:2]).copy()


if __name__ == "__main__":
    pair = np.load(io.BytesIO(sys.stdin.buffer.read()))
    sys.stdout.buffer.write(_evaluate(pair[0], pair[1]).tobytes())
