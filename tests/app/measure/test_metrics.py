import subprocess
from concurrent.futures import ThreadPoolExecutor

import flip_evaluator
import numpy as np
import pytest

from grainless.app.frame import Frame, Rect
from grainless.app.images.writer import write_png
from grainless.app.measure.metrics import common_values, compare, display_values, psnr_db
from grainless.app.picture import pictures
from grainless.weights.errors import GrainlessError

BYTES = np.random.default_rng(0).integers(0, 256, (2, 20, 30, 3), np.uint8)
IMAGE, REFERENCE = BYTES.astype(np.float32) / 255


def test_display_values():
    color = np.array([np.nan, -np.inf, -1, 0.002, 0.5, 1, np.inf], np.float32)
    assert display_values(color, srgb=False) == pytest.approx([0, 0, 0, 0.02584, 0.735357, 1, 1], abs=1e-6)
    assert display_values(color, srgb=True) == pytest.approx([0, 0, 0, 0.002, 0.5, 1, 1])
    assert display_values(color, srgb=False)[-1] == 1


def test_psnr():
    assert psnr_db(IMAGE, IMAGE + 0.1) == pytest.approx(20, abs=1e-4)
    assert psnr_db(IMAGE, IMAGE) is None
    with pytest.raises(GrainlessError, match="30x1 but the reference is 30x20"):
        psnr_db(IMAGE[:1], REFERENCE)


def test_flip_is_what_the_library_gives_for_the_same_png_files(tmp_path):
    paths = [tmp_path / "image.png", tmp_path / "reference.png"]
    for path, pixels in zip(paths, BYTES, strict=True):
        write_png(path, pixels)
    _, expected, _ = flip_evaluator.evaluate(str(paths[1]), str(paths[0]), "LDR", parameters={})
    image = IMAGE.copy()
    result = compare(image, REFERENCE)
    assert result.flip == pytest.approx(expected, abs=1e-5) and result.error_map.shape == (20, 30)
    np.testing.assert_array_equal(image, IMAGE)
    assert compare(IMAGE[:1, :1], IMAGE[:1, :1]).flip == 0


def test_a_worker_thread_gets_the_same_map_without_holding_the_gil(monkeypatch):
    expected = compare(IMAGE, REFERENCE).error_map
    monkeypatch.delattr(flip_evaluator, "evaluate")
    with ThreadPoolExecutor(1) as worker:
        np.testing.assert_array_equal(worker.submit(compare, IMAGE, REFERENCE).result().error_map, expected)
        monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], -9, b"", b""))
        with pytest.raises(GrainlessError, match="exit status -9"):
            worker.submit(compare, IMAGE, REFERENCE).result()


def crop(x, y, width, height):
    windows = {"data_window": Rect(x, y, width, height), "display_window": Rect(0, 0, 30, 20)}
    return Frame("crop", pictures(color=IMAGE[y : y + height, x : x + width]), srgb=True, **windows)


def test_crops_are_compared_where_they_overlap():
    for values in common_values(crop(2, 3, 10, 10), crop(5, 1, 10, 10)):
        np.testing.assert_array_equal(values, IMAGE[3:11, 5:12])
    assert psnr_db(*common_values(Frame("whole", pictures(color=IMAGE), srgb=True), crop(5, 1, 10, 10))) is None
    with pytest.raises(GrainlessError, match="no pixel in common"):
        common_values(crop(0, 0, 5, 5), crop(5, 0, 5, 5))
