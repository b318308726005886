import itertools

import pytest

from grainless.app.camera import Camera
from grainless.app.tracer.camera_path import CameraPathWriter, load_camera_path
from grainless.weights.errors import GrainlessError

HOME = Camera((1, 2, 3), 4, 10, 20, fov_deg=50)


def load(tmp_path, text):
    (tmp_path / "path.toml").write_text(text)
    return load_camera_path(tmp_path / "path.toml", HOME)


def test_the_orbit_moves_in_every_frame_and_comes_back():
    orbit = load_camera_path("orbit", HOME)
    cameras = [orbit.at(index) for index in range(orbit.frames + 1)]
    assert cameras[0] == cameras[-1] == HOME
    assert all(camera != after for camera, after in itertools.pairwise(cameras))
    assert (min(yaws := [camera.yaw_deg for camera in cameras]), max(yaws)) == (-20, 40)


def test_a_flight_is_played_exactly_as_flown_even_before_it_is_closed(tmp_path):
    turned = HOME.orbited(0.1, 1e-9)
    flight = [HOME, HOME, HOME, turned, turned.panned(0.1, 0.3), *[turned.dollied(1e-7)] * 500]
    writer = CameraPathWriter(tmp_path / "new" / "flight.toml")
    for camera in flight:
        writer.add(camera)
    assert load_camera_path(writer.path, Camera()).frames == 6
    writer.close()
    path = load_camera_path(writer.path, Camera())
    assert [path.at(index) for index in range(path.frames + 1)] == [*flight, HOME]
    assert writer.path.stat().st_size < 1000
    with pytest.raises(GrainlessError, match=r"cannot write .*flight\.toml: File exists"):
        CameraPathWriter(writer.path)


def test_an_empty_flight_leaves_no_file(tmp_path):
    CameraPathWriter(tmp_path / "flight.toml").close()
    assert not list(tmp_path.iterdir())


def test_frames_between_keys_are_interpolated(tmp_path):
    path = load(tmp_path, "[[camera]]\nframe = 2\n[[camera]]\nframe = 6\nyaw_deg = 370\ntarget = [5, 2, 3]")
    assert path.at(0) == path.at(1) == HOME
    assert path.at(2) == Camera((2, 2, 3), 4, 100, 20, fov_deg=50)


def test_eyes_take_the_shorter_way_round(tmp_path):
    path = load(tmp_path, "camera = [{ eye = [1, 0, -1], target = [0, 0, 0] }, { frame = 3, eye = [-1, 0, -1] }]")
    assert path.at(1).eye == pytest.approx((0, 0, -(2**0.5)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "camera must be a list of one or more tables"),
        ("camera = [{ frame = 5 }, { frame = 5 }]", r"camera\[2\]\.frame must be a whole number from 6"),
        ("camera = [{ yaw = 5 }]", "did you mean yaw_deg"),
        ("shapes = []", "give it to --scene"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(GrainlessError, match=message):
        load(tmp_path, text)


def test_an_unknown_name():
    with pytest.raises(GrainlessError, match="give orbit or a file"):
        load_camera_path("orbitt", HOME)
