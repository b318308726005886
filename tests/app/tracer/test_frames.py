"""Motion vectors, and noise that can be repeated."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from grainless.app.camera import Camera
from grainless.app.gl.objects import read_texture
from grainless.app.tracer.film import Film
from grainless.app.tracer.renderer import Renderer, Style
from grainless.app.tracer.scene import Material, Motion, Pose, Scene, Shape, Sky
from grainless.gpu.reprojection import motion_from_depth

WIDTH, HEIGHT = 65, 41
CENTRE, CORNER, ON_WALL = (20, 32), (0, 0), (20, 20)
CAMERA = Camera(distance=4, fov_deg=2 * math.degrees(math.atan(0.5)))  # a unit at distance d spans HEIGHT / d pixels
WALL = Shape("panel", Material(), (0, 0, -1), (2.5, 1, 1.5), (90, 0, 0))
BALL = Shape("sphere", Material(), half_size=(0.5, 0.5, 0.5))
SCENE = Scene((WALL, BALL), CAMERA, Sky((1, 1, 1), (0.2, 0.2, 0.2)))


@pytest.fixture(scope="module")
def tracer(gl_context):
    renderer, film = Renderer(SCENE, editable=True), Film(WIDTH, HEIGHT)
    yield renderer, film
    renderer.close()
    film.close()


def motion(tracer, pose, earlier, moving=None):
    renderer, film = tracer
    renderer.load(replace(SCENE, shapes=(WALL, replace(BALL, motion=moving))), Style(), 0)
    renderer.draw_motion(film, pose, earlier)
    return read_texture(film.derived.id, WIDTH, HEIGHT)[..., :2]


def test_what_has_not_moved_has_no_motion(tracer):
    pose = Pose(CAMERA.orbited(0.3, 0.2), 0.4)
    assert not motion(tracer, pose, pose, Motion(1, spins=1)).any()


def test_a_step_of_the_camera_moves_near_things_most_and_the_sky_not_at_all(tracer):
    # The camera has gone right and up, so everything was further right and higher in the picture.
    vectors = motion(tracer, Pose(CAMERA), Pose(replace(CAMERA, target=(-0.2, -0.1, 0))))
    assert vectors[CENTRE] == pytest.approx(np.array([0.2, -0.1]) * HEIGHT / 3.5, abs=1e-3)
    assert vectors[ON_WALL] == pytest.approx(np.array([0.2, -0.1]) * HEIGHT / 5, abs=1e-3)
    assert not vectors[CORNER].any()


def test_a_zoom_moves_the_sky_too(tracer):
    vectors = motion(tracer, Pose(CAMERA), Pose(replace(CAMERA, fov_deg=90)))
    assert vectors[CORNER] == pytest.approx([16, 10], abs=1e-3)


def test_objects_hop_and_spin(tracer):
    vectors = motion(tracer, Pose(CAMERA, 1), Pose(CAMERA, 0.5), Motion(1, hop=(0, 0.3, 0)))
    assert vectors[CENTRE] == pytest.approx([0, -0.3 * HEIGHT / 3.5], abs=1e-3)
    assert not vectors[ON_WALL].any()
    # A quarter turn ago, the side that faces the camera was on the left.
    vectors = motion(tracer, Pose(CAMERA, 0.5), Pose(CAMERA, 0.25), Motion(1, spins=1))
    assert vectors[CENTRE] == pytest.approx([-0.5 * HEIGHT / 4, 0], abs=1e-3)


def test_what_was_behind_the_camera_comes_from_outside_the_picture(tracer):
    vectors = motion(tracer, Pose(CAMERA), Pose(replace(CAMERA, target=(0, 0, 8), yaw_deg=180)))
    assert np.isfinite(vectors).all() and (np.abs(vectors) > (WIDTH, HEIGHT)).all()


def test_the_seed_and_the_frame_decide_the_noise(tracer):
    renderer, film = tracer

    def draw(frame, seed=None):
        if seed is not None:
            renderer.load(SCENE, Style(), seed)
        film.clear()
        renderer.add_samples(film, CAMERA, 17, frame=frame)
        return film.read().tobytes()

    first = draw(3, seed=7)
    others = [draw(4), draw(None), draw(None)]
    assert draw(3) == first
    others += [draw(3, seed=8), draw(2, seed=8), draw(3, seed=-(2**70))]
    assert len({first, *others}) == 7


@pytest.mark.parametrize("rotation_deg", [(0, 0, 0), (90, 0, 0), (0, 30, 0), (0, 20, 90), (10, 20, 30)])
@pytest.mark.parametrize("moving", [None, Motion(1, spins=1)])
def test_a_shader_with_a_shapes_place_compiled_in_draws_what_the_general_one_does(gl_context, rotation_deg, moving):
    scene, pictures = (
        replace(SCENE, shapes=(Shape("box", Material(), (0.2, 0.1, 0), (1, 0.5, 0.2), rotation_deg, motion=moving),)),
        [],
    )
    for editable in (False, True):
        with closing(Renderer(scene, editable=editable)) as renderer, closing(Film(16, 16)) as film:
            renderer.draw_motion(film, pose := Pose(CAMERA.orbited(0.3, 0.3), 0.1), pose)
            pictures.append(read_texture(film.derived.id, 16, 16)[..., 2])
    assert pictures[0].any()
    np.testing.assert_allclose(*pictures, atol=1e-4)


@pytest.mark.parametrize(
    "earlier",
    [
        CAMERA.orbited(0.2, 0.1),
        CAMERA.turned(0.1, 0),
        replace(CAMERA, distance=6, fov_deg=40),
        CAMERA.walked(0, 0, 1.1),
    ],
)
def test_motion_from_depth_equals_the_tracers_own(tracer, earlier):
    wanted, size = motion(tracer, Pose(CAMERA), Pose(earlier)), (WIDTH, HEIGHT)
    depth = read_texture(tracer[1].derived.id, *size)[..., 2]
    assert (depth == 0).any()
    for miss in (0, np.inf):
        given = np.where(depth > 0, depth, np.float32(miss))
        found = motion_from_depth(given, CAMERA.pixel_rays(size), earlier.projection(size, CAMERA.eye))
        is_near = np.abs(wanted).max(axis=2) < 100
        np.testing.assert_allclose(found[is_near], wanted[is_near], atol=2e-3)
        assert (np.abs(found[~is_near]).max(axis=1) >= 100).all()
