import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from grainless.app.frame import ColorEncoding, Frame, Geometry, Rect
from grainless.app.images.writer import write_pixels
from grainless.app.measure.quality.flip import flip_missing
from grainless.app.measure.quality.metrics import compare_frames, display_values, psnr_db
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


def frame(color, srgb=False, alpha=None):
    return Frame("frame", pictures(color=np.asarray(color, np.float32), alpha=alpha), encoding=ColorEncoding(srgb=srgb))


def flat(value, **more):
    return frame(np.full((4, 6, 3), value), **more)


@pytest.fixture
def flip_evaluator():
    return pytest.importorskip("flip_evaluator")


def test_flip_is_what_the_library_gives_for_the_same_png_files(tmp_path, flip_evaluator):
    paths = [tmp_path / "image.png", tmp_path / "reference.png"]
    for path, pixels in zip(paths, BYTES, strict=True):
        write_pixels(path, pixels)
    _, expected, _ = flip_evaluator.evaluate(str(paths[1]), str(paths[0]), "LDR", parameters={})
    image = IMAGE.copy()
    result = compare_frames(frame(image, True), frame(REFERENCE, True))
    assert result.flip == pytest.approx(expected, abs=1e-5) and result.error_map.shape == (20, 30)
    np.testing.assert_array_equal(image, IMAGE)


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_hdr_flip_is_the_librarys_at_any_brightness(flip_evaluator, scale):
    image, reference = 40 * IMAGE**4, 30 * REFERENCE**4
    _, expected, _ = flip_evaluator.evaluate(reference.copy(), image.copy(), "HDR", parameters={})
    assert compare_frames(frame(image * scale), frame(reference * scale)).hdr_flip == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("image", "reference"), [(1, 0), (1, -1), (np.inf, np.nan), (3e38, 1e-12), (0, 3e38)])
def test_extreme_values_give_finite_figures(flip_evaluator, image, reference):
    result = compare_frames(flat(image), flat(reference))
    assert 0.1 < result.hdr_flip <= 1 and 0 < result.rel_mse < np.inf


def test_highlights_count_in_linear_light():
    result = compare_frames(flat(20), flat(2), flip=False, hdr_flip=False)
    assert (result.psnr, result.identical, result.flip, result.hdr_error_map) == (None, False, None, None)
    assert result.rel_mse == pytest.approx(18**2 / 4.01)
    assert compare_frames(flat(0.735357, srgb=True), flat(0.5), False, False).rel_mse < 1e-10


def test_identical_means_every_value():
    opaque = np.ones((4, 6), np.float32)
    assert compare_frames(flat(np.nan), flat(np.nan, alpha=opaque)).identical
    assert not compare_frames(flat(np.nan), flat(0)).identical
    assert not compare_frames(flat(1), flat(1, alpha=opaque / 2)).identical
    assert not compare_frames(flat(-1), flat(-2)).identical


def test_all_else_works_without_flip(monkeypatch):
    monkeypatch.setitem(sys.modules, "flip_evaluator", None)
    result = compare_frames(frame(IMAGE), frame(REFERENCE))
    assert (result.flip, result.hdr_flip, result.error_map) == (None, None, None) and result.psnr > 0
    assert "pip install flip-evaluator" in flip_missing()


def test_a_worker_thread_gets_the_same_maps_without_holding_the_gil(monkeypatch, flip_evaluator):
    frames = frame(IMAGE), frame(REFERENCE)
    expected = compare_frames(*frames)
    monkeypatch.delattr(flip_evaluator, "evaluate")
    with ThreadPoolExecutor(1) as worker:
        result = worker.submit(compare_frames, *frames).result()
        np.testing.assert_array_equal(result.error_map, expected.error_map)
        np.testing.assert_array_equal(result.hdr_error_map, expected.hdr_error_map)
        monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], -9, b"", b""))
        with pytest.raises(GrainlessError, match="exit status -9"):
            worker.submit(compare_frames, *frames).result()


def crop(x, y, width, height):
    windows = {"data_window": Rect(x, y, width, height), "display_window": Rect(0, 0, 30, 20)}
    return Frame(
        "crop",
        pictures(color=IMAGE[y : y + height, x : x + width]),
        encoding=ColorEncoding(srgb=True),
        geometry=Geometry(**windows),
    )


def test_crops_are_compared_where_they_overlap():
    result = compare_frames(crop(2, 3, 10, 10), crop(5, 1, 10, 10))
    assert (result.width, result.height, result.rel_mse, result.identical) == (7, 8, 0, False)
    assert compare_frames(frame(IMAGE, True), crop(5, 1, 10, 10)).psnr is None
    assert compare_frames(frame(IMAGE, True), crop(0, 0, 30, 20)).identical
    with pytest.raises(GrainlessError, match="no pixel in common"):
        compare_frames(crop(0, 0, 5, 5), crop(5, 0, 5, 5))
