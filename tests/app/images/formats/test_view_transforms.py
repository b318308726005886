import numpy as np
import PyOpenColorIO
import pytest

from grainless.app.images.formats.view_transforms import (
    BUILT_IN_CONFIG,
    BUILT_IN_INPUT,
    PLAIN_VIEW,
    ViewTransform,
    to_bytes,
)
from grainless.weights.errors import GrainlessError

COLOR = np.array([[[0.18, 0.18, 0.18], [4, 0.5, 0.01], [np.nan, np.inf, -1]]], np.float32)


@pytest.fixture(autouse=True)
def no_config(monkeypatch):
    monkeypatch.delenv("OCIO", raising=False)


def test_the_plain_view_is_srgb_after_the_exposure():
    transform = ViewTransform.named(None, exposure_stops=1)
    assert transform.choice.view == PLAIN_VIEW
    assert to_bytes(transform(COLOR)).tolist() == [[[162, 162, 162], [255, 255, 39], [0, 255, 0]]]
    assert to_bytes(ViewTransform.named("sRGB")(np.full((1, 1, 3), 0.6), srgb=True)).tolist() == [[[153] * 3]]


def test_a_view_is_found_by_the_start_of_its_name_and_is_opencolorios():
    color, transform = COLOR.copy(), ViewTransform.named("aces", exposure_stops=-1)
    view, display = transform.choice.view.split(" / ")
    config = PyOpenColorIO.Config.CreateFromFile(BUILT_IN_CONFIG)
    processor = config.getProcessor(PyOpenColorIO.DisplayViewTransform(BUILT_IN_INPUT, display, view))
    expected = [processor.getDefaultCPUProcessor().applyRGB(list(pixel / 2)) for pixel in COLOR[0, :2]]
    values = transform(color)
    np.testing.assert_allclose(values[0, :2], np.clip(expected, 0, 1), atol=1e-3)
    assert transform.display == display and 0 <= values.min() <= values.max() <= 1
    np.testing.assert_array_equal(color, COLOR)


def test_mistakes_are_named(monkeypatch, tmp_path):
    with pytest.raises(GrainlessError, match=r"no view called 'Filmik'.*sRGB, ACES"):
        ViewTransform.named("Filmik")
    with pytest.raises(GrainlessError, match="exposure must be from"):
        ViewTransform.named(None, float("nan"))
    monkeypatch.setenv("OCIO", str(tmp_path / "absent.ocio"))
    with pytest.raises(GrainlessError, match=r"cannot use \$OCIO"):
        ViewTransform.named(None)
