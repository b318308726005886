import dataclasses
import math

import numpy as np
import pytest

from grainless.app.camera import Camera

UPS = [(0, 1, 0), (0, 0, 1), (0, -1, 0), (1, 0, 0), (0.3, 2, -0.5)]


def on_screen(camera, point):
    """From the centre, in picture heights, to the right and down."""
    x, y, z, _ = np.linalg.inv(camera.to_world()) @ (*point, 1)
    return np.array([x, -y]) / (-z * 2 * math.tan(math.radians(camera.fov_deg) / 2))


def test_equal_cameras_compare_and_hash_alike_however_they_were_built():
    target = np.array([1, 2, 3], np.float32)
    cameras = [Camera((1.0, 2.0, 3.0), 4.0), Camera([1, 2, 3], 4), Camera(target, np.array(4), up=np.eye(3)[1])]
    target[0] = 9
    assert len(set(cameras)) == len(set(map(repr, cameras))) == 1
    assert cameras[0] != cameras[0].dollied(2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        cameras[0].distance = 1


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"target": (1, 2)}, ValueError, r"target must be three numbers, but its shape is \(2,\)"),
        ({"target": (1, (2, 3), 4)}, TypeError, "target must be three numbers"),
        ({"target": (0, math.nan, 0)}, ValueError, "target must be finite"),
        ({"distance": "4"}, TypeError, "distance must be a number, not '4'"),
        ({"distance": 0}, ValueError, "distance must be above 0, not 0.0"),
        ({"yaw_deg": None}, TypeError, "yaw_deg must be a number"),
        ({"pitch_deg": 91}, ValueError, "pitch_deg must be from -90 to 90"),
        ({"fov_deg": 180}, ValueError, "fov_deg must be between 0 and 180"),
        ({"lens_radius": -1}, ValueError, "lens_radius must be 0 or more"),
        ({"up": (0, 0, 0)}, ValueError, "up must be a direction"),
    ],
)
def test_a_bad_value_is_named(values, error, message):
    with pytest.raises(error, match=message):
        Camera(**values)


def test_the_matrix_has_right_up_back_and_the_eye_as_columns():
    camera = Camera((1, 2, 3), 4, yaw_deg=90)
    np.testing.assert_allclose(camera.to_world(), [[0, 0, 1, 5], [0, 1, 0, 2], [-1, 0, 0, 3], [0, 0, 0, 1]], atol=1e-12)
    assert camera.eye == pytest.approx((5, 2, 3))
    assert Camera(up=(0, 0, 1)).eye == (0, -5, 0)


@pytest.mark.parametrize("up", UPS)
@pytest.mark.parametrize("scale", [1e-6, 1, 1e7])
def test_look_at_puts_the_eye_there_and_keeps_up_up(up, scale):
    eye, target = np.random.default_rng(0).normal(size=(2, 3)) * scale
    camera = Camera.look_at(eye, target, up, fov_deg=50)
    assert (camera.eye, camera.target, camera.fov_deg) == (pytest.approx(eye), tuple(target), 50)
    axes = camera.to_world()[:3, :3]
    np.testing.assert_allclose(axes.T @ axes, np.eye(3), atol=1e-12)
    assert np.linalg.det(axes) > 0
    x, y = on_screen(camera, target + 0.01 * scale * np.array(up))
    assert x == pytest.approx(0, abs=1e-9) and y < 0


def test_look_at_can_look_straight_down_but_not_at_its_own_eye():
    camera = Camera.look_at((0, 3, 0), (0, 0, 0))
    assert camera.eye == pytest.approx((0, 3, 0)) and camera.orbited(0, 0) == camera
    with pytest.raises(ValueError, match="eye must differ from its target"):
        Camera.look_at((1, 1, 1), (1, 1, 1))


@pytest.mark.parametrize("up", UPS)
def test_from_matrix_gives_the_same_view_and_finds_the_worlds_up(up):
    matrix = Camera((1, 2, 3), 4, 25, 30, up=up).to_world()
    camera = Camera.from_matrix(matrix * [2, 2, 2, 1], 4)
    np.testing.assert_allclose(camera.to_world(), matrix, atol=1e-12)
    assert camera.target == pytest.approx((1, 2, 3))
    assert camera.up == (up if up.count(0) == 2 else pytest.approx(matrix[:3, 1]))


@pytest.mark.parametrize("matrix", [np.diag([-1, 1, 1, 1]), np.diag([0, 1, 1, 1]), Camera().to_world().T])
def test_a_mirrored_flat_or_transposed_matrix_is_refused(matrix):
    with pytest.raises(ValueError, match="as its columns"):
        Camera.from_matrix(matrix, 1)


@pytest.mark.parametrize("up", UPS)
def test_the_scene_follows_a_drag(up):
    camera = Camera((1, 2, 3), 4, 25, 30, up=up)
    assert on_screen(camera.panned(0.2, -0.1), camera.target) == pytest.approx([0.2, -0.1])
    near_side = np.mean([camera.eye, camera.target], axis=0)
    assert (on_screen(camera.orbited(0.1, 0.1), near_side) > 0.05).all()


def test_it_stops_short_of_the_pole_and_of_its_target():
    camera = Camera((100, 0, 0)).orbited(0, 10).dollied(0)
    assert camera.pitch_deg < 90
    assert (np.float32(camera.eye) != np.float32(camera.target)).any()


@pytest.mark.parametrize("distance", [1e-7, 1e9])
def test_dollying_works_at_any_scale(distance):
    camera = Camera((distance, 0, 0), distance)
    assert (camera.dollied(0.5).distance, camera.dollied(2).distance) == (distance / 2, distance * 2)


TILTED = Camera((1, 2, 3), 4, yaw_deg=30, pitch_deg=20, fov_deg=50, up=(0, 0, 1))


def test_looking_around_keeps_the_eye_and_turns_the_way_of_the_drag():
    turned, (right, up, back) = TILTED.turned(0.1, 0.1), TILTED.to_world()[:3, :3].T
    assert turned.eye == pytest.approx(TILTED.eye) and turned.distance == TILTED.distance
    ahead = -turned.to_world()[:3, 2]
    assert ahead @ right > 0.05 and ahead @ up < -0.05 and ahead @ back < 0
    assert TILTED.turned(0, 0) == TILTED


def test_walking_goes_along_the_view_and_rises_along_the_worlds_up():
    assert TILTED.walked(0, 0, 1).eye == pytest.approx(TILTED.target)
    assert TILTED.walked(0, 0.5, 0).target == pytest.approx((1, 2, 5))
    assert np.subtract(TILTED.walked(1, 0, 0).eye, TILTED.eye) == pytest.approx(4 * TILTED.to_world()[:3, 0])


def test_a_pixels_point_projects_back_onto_it():
    assert TILTED.points_at((31, 21), 15, 10, 4.0) == pytest.approx(TILTED.target)
    point = TILTED.points_at((31, 21), 3, 17, 2.5)
    x, y, ahead = TILTED.projection((31, 21), (0, 0, 0)) @ (*point, 1)
    assert (x / ahead, y / ahead, np.linalg.norm(point - TILTED.eye)) == pytest.approx((3, 17, 2.5))


@pytest.mark.parametrize("size", [(200, 50), (50, 200)])
def test_framing_just_shows_every_point(size):
    points = np.random.default_rng(0).normal(40, 3, (30, 3))
    camera = TILTED.framing(points, size[0] / size[1])
    x, y, ahead = camera.projection(size, (0, 0, 0)) @ np.vstack([points.T, np.ones(30)])
    reach = np.abs((np.stack([x, y], 1) / ahead[:, None] + 0.5) / size * 2 - 1).max()
    assert 0.9 < reach < 1 and (camera.yaw_deg, camera.pitch_deg) == (30, 20)
