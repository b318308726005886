import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.images.diagnosis.checks import mean_brightness
from grainless.app.images.from_arrays import frame_from_channels
from grainless.app.images.options import ReadOptions
from grainless.app.images.reader import read_frame
from tests.app.images.files import layered, named, speckle, unit_vectors, write_exr, write_image


def with_normal(normal):
    return frame_from_channels("a", named("", speckle()) | named("albedo", speckle()) | named("N", normal, "XYZ"))


def splatted(image):
    """What Mitsuba's Gaussian film filter, of half a pixel, does to the noise."""
    for axis in (0, 1):
        image = 0.68 * image + 0.16 * (np.roll(image, 1, axis) + np.roll(image, -1, axis))
    return image


@pytest.mark.parametrize("which", ["color", "reference"])
@pytest.mark.parametrize("compression", ["zip", "dwaa", "b44"])
def test_an_ordinary_render_raises_no_warning(tmp_path, render, which, compression):
    channels = {name: plane.astype(np.float16) for name, plane in layered(render, getattr(render, which)).items()}
    frame = read_frame(write_exr(tmp_path / "a.exr", channels, compression=compression))
    assert frame.diagnosis.warnings == ()
    assert frame.diagnosis.faults is None


@pytest.mark.parametrize(
    ("value", "word"),
    [(np.nan, "NaN"), (np.inf, "infinite"), (-np.inf, "infinite"), (1e10, "bright"), (-2, "negative")],
)
def test_faults_are_counted_and_marked_but_not_changed(render, value, word):
    color = render.color.copy()
    color[3, 4], color[20, 9, 1] = value, value
    frame = frame_from_channels("a", layered(render, color))
    (warning,) = frame.diagnosis.warnings
    assert warning.startswith("2 pixels") and word in warning
    assert np.argwhere(frame.diagnosis.faults).tolist() == [[3, 4], [20, 9]]
    assert_array_equal(frame.color, color)
    assert mean_brightness(frame) == pytest.approx((render.color @ [0.2127, 0.7152, 0.0722]).mean(), rel=0.01)


def test_fireflies_the_sun_and_rounding_are_no_faults(render):
    color = render.color.copy()
    color[3, 4], color[10:14, 10:14], color[30, 30] = 5000, 1e9, -1e-6
    assert frame_from_channels("a", layered(render, color)).diagnosis.warnings == ()


def test_negatives_are_no_fault_in_a_signed_image():
    assert frame_from_channels("a", named("", unit_vectors()), ReadOptions(signed=True)).diagnosis.warnings == ()


def test_a_fault_in_a_guide_is_reported():
    normal = unit_vectors()
    normal[1, 2] = np.nan
    frame = with_normal(normal)
    assert frame.diagnosis.warnings == ("1 pixel is NaN or infinite in the normal",)
    assert frame.diagnosis.faults[1, 2]


WALLS = [(0, 0, 1), (0, 1, 0), (0.577, 0.577, 0.577), (0.6, 0.8, 0), (0, 0, -1), (-0.577, -0.577, -0.577)]
NORMALS = [np.broadcast_to(np.float32(wall), (12, 16, 3)) for wall in WALLS] + [
    unit_vectors(),
    np.abs(unit_vectors()),
    unit_vectors() * speckle(channels=1),
    np.where(speckle(channels=1) < 0.8, 0, unit_vectors()),
]


@pytest.mark.parametrize("normal", NORMALS)
def test_signed_normals_are_left_alone(normal):
    frame = with_normal(normal)
    assert_array_equal(frame.normal, normal)
    assert frame.diagnosis.notices == frame.diagnosis.warnings == ()


@pytest.mark.parametrize("normal", NORMALS)
def test_unsigned_normals_are_remapped_with_a_notice(normal):
    frame = with_normal(normal / 2 + 0.5)
    assert_allclose(frame.normal, normal, atol=1e-6)
    assert "remapped" in frame.diagnosis.notices[0].text
    assert frame.diagnosis.warnings == ()


def test_positions_given_as_normals_are_reported():
    assert "does not look like normals" in with_normal(unit_vectors() * 40).diagnosis.warnings[0]


def test_a_bright_albedo_is_ordinary():
    frame = frame_from_channels("a", named("", speckle() * 20) | named("albedo", np.full((12, 16, 3), 20)))
    assert frame.diagnosis.warnings == frame.diagnosis.notices == ()
    assert_array_equal(frame.color, speckle() * 20)


def test_a_normal_without_albedo_is_a_note():
    frame = frame_from_channels("a", named("", speckle()) | named("N", unit_vectors(), "XYZ"))
    assert frame.diagnosis.warnings == ()
    assert "no albedo" in frame.diagnosis.notices[0].text


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_correlated_noise_is_found(scale):
    noisy = np.random.default_rng(0).gamma(2, scale, (96, 96, 3))
    assert not frame_from_channels("a", named("", noisy)).diagnosis.has_shared_noise
    assert frame_from_channels("a", named("", splatted(noisy))).diagnosis.has_shared_noise


def test_correlated_noise_is_found_in_a_detailed_render(render):
    assert frame_from_channels("a", layered(render._make(map(splatted, render)))).diagnosis.has_shared_noise


def test_a_fine_texture_is_not_taken_for_correlated_noise():
    texture = splatted(speckle(96, 96, 1).repeat(3, 2) ** 2)
    assert not frame_from_channels("a", named("", texture * 3) | named("albedo", texture)).diagnosis.has_shared_noise


def test_a_jpeg_opens_with_a_warning(tmp_path):
    frame = read_frame(write_image(tmp_path / "a.jpg", np.full((8, 8, 1), 0.5, np.float32), "uint8"))
    assert_allclose(frame.color, 0.5, atol=0.01)
    assert "lossy" in frame.diagnosis.warnings[0]


def test_only_the_flawed_real_renders_raise_warnings(shared):
    paths = [path for path in (shared / "renders").rglob("*.*") if path.is_file() and "normal" not in path.name]
    frames = [read_frame(path) for path in paths]
    assert {frame.origin.path.name for frame in frames if frame.diagnosis.warnings} == {"room.jpg"}
    assert {frame.origin.path.name for frame in frames if frame.diagnosis.has_shared_noise} == {
        "cbox_aov_4spp_gaussian.exr"
    }
