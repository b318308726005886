"""The tracer against answers known in closed form."""

import math
from dataclasses import replace

import numpy as np
import pytest

from grainless.app.camera import Camera
from grainless.app.tracer.film import Film
from grainless.app.tracer.packing import definitions
from grainless.app.tracer.renderer import Renderer, Sequence, Style
from grainless.app.tracer.scene import Material, Scene, Shape, Sky

WHITE = (1.0, 1.0, 1.0)
GREY = Material(color=(0.5, 0.5, 0.5))
BLACK = Material(color=(0.0, 0.0, 0.0))
OFF = Material("light", (0.0, 0.0, 0.0))
FURNACE = Sky(WHITE, WHITE)
AWAY = (0.0, -500.0, 0.0)
# Looks at one spot of the floor, past any lamp above it.
PROBE = Camera(distance=3.0, pitch_deg=30.0, fov_deg=0.5)


def scene_of(*, camera=PROBE, sky=None, bounces=4, **shapes):
    """Every scene has the same shapes, most of them out of the way, so that one program serves all the tests."""
    parts = {kind: Shape(kind, BLACK, AWAY) for kind in ("panel", "sphere", "box", "cylinder")}
    parts |= {"bulb": Shape("sphere", OFF, AWAY), "lamp": Shape("panel", OFF, AWAY)}
    return Scene(tuple((parts | shapes).values()), camera, sky or Sky(), bounces)


def floor(material=GREY):
    return Shape("panel", material, half_size=(50.0, 1.0, 50.0))


def glow(radiance):
    return Material("light", (radiance,) * 3)


def ceiling_lamp(half_side, radiance):
    return Shape("panel", glow(radiance), (0.0, 2.0, 0.0), (half_side, 1.0, half_side), (180.0, 0.0, 0.0))


def square_form_factor(half_side, height):
    x = half_side / math.hypot(half_side, height)
    return 4 / math.pi * x * math.atan(x)


@pytest.fixture(scope="module")
def draw(gl_context):
    renderer, film = Renderer(scene_of(), editable=True), Film(32, 32)

    def draw(scene, samples=64, **style):
        renderer.load(scene, Style(**style), seed=1)
        film.clear()
        renderer.add_samples(film, scene.camera, samples)
        return np.split(film.read(), 3, axis=-1)

    yield draw
    renderer.close()
    film.close()


@pytest.mark.parametrize("kind", ["sphere", "box", "cylinder"])
@pytest.mark.parametrize("material", [Material(color=WHITE), Material("glass", WHITE), Material("metal", WHITE)])
def test_a_lossless_shape_vanishes_in_a_furnace(draw, kind, material):
    shape = Shape(kind, material, half_size=(0.6, 1.0, 0.8), rotation_deg=(20.0, 30.0, 10.0))
    scene = scene_of(**{kind: shape}, camera=Camera(fov_deg=20.0), sky=FURNACE, bounces=40)
    color, _, normal = draw(scene, 16, mirror_roughness=0.0)
    assert (np.linalg.norm(normal, axis=-1) > 0.9).mean() > 0.3
    assert color.mean() == pytest.approx(1, abs=0.005)


def test_russian_roulette_keeps_the_energy_of_long_paths(draw):
    # In a sphere of albedo a, a central bulb's light is multiplied by 1 / (1 - a), less what the bulb takes back.
    albedo, share = 0.7, (0.5 / 4) ** 2
    room = Shape("sphere", Material(color=(albedo,) * 3), half_size=(4.0, 4.0, 4.0))
    bulb = Shape("sphere", glow(10.0), half_size=(0.5, 0.5, 0.5))
    color, _, _ = draw(scene_of(sphere=room, bulb=bulb, camera=replace(PROBE, target=(2.0, 0.0, 0.0)), bounces=40), 32)
    assert color.mean() == pytest.approx(10 * albedo * share / (1 - albedo * (1 - share)), rel=0.015)


@pytest.mark.parametrize("sequence", Sequence)
@pytest.mark.parametrize("half_side", [0.1, 8.0])
def test_a_panel_lights_the_floor_by_its_form_factor(draw, half_side, sequence):
    color, _, _ = draw(scene_of(panel=floor(), lamp=ceiling_lamp(half_side, 3.0)), sequence=sequence)
    assert color.mean() == pytest.approx(0.5 * 3 * square_form_factor(half_side, 2), rel=0.01)


def test_a_panel_is_dark_from_behind(draw):
    color, _, _ = draw(scene_of(panel=floor(), lamp=replace(ceiling_lamp(1.0, 3.0), rotation_deg=(0.0, 0.0, 0.0))), 4)
    assert not color.any()


def test_slats_shine_by_the_share_that_they_cover(draw):
    color, _, _ = draw(scene_of(panel=floor(), lamp=replace(ceiling_lamp(0.5, 3.0), slats=20, slat_share=0.25)))
    assert color.mean() == pytest.approx(0.25 * 0.5 * 3 * square_form_factor(0.5, 2), rel=0.02)


def test_sun_bulb_and_panel_add_up(draw):
    bulb = Shape("sphere", glow(20.0), (3.0, 4.0, 0.0), (1.0, 1.0, 1.0))
    sky = Sky(sun_direction=(-0.6, 0.8, 0.0), sun_irradiance=(2.0, 2.0, 2.0), sun_radius_deg=5.0)
    color, _, _ = draw(scene_of(panel=floor(), bulb=bulb, lamp=ceiling_lamp(0.3, 20.0), sky=sky))
    from_lamps = 20 * (1 / 5) ** 2 * 0.8 + 20 * square_form_factor(0.3, 2)
    assert color.mean() == pytest.approx(0.5 * (from_lamps + 2 * 0.8 / math.pi), rel=0.01)


@pytest.mark.parametrize("kind", ["metal", "plastic"])
@pytest.mark.parametrize("roughness", [0.15, 0.6])
def test_mis_agrees_with_scattering_alone_and_is_less_noisy(draw, kind, roughness):
    # A glowing box is never sampled as a light, so a thin one gives the same picture by scattering alone.
    ground, position = floor(Material(kind, (0.6, 0.6, 0.6), roughness)), (0.0, 2.0, -3.0)
    lamp = replace(ceiling_lamp(1.5, 1.0), position=position)
    sampled, _, _ = draw(scene_of(panel=ground, lamp=lamp), sequence=Sequence.INDEPENDENT)
    box = Shape("box", glow(1.0), position, (1.5, 1e-4, 1.5))
    scattered, _, _ = draw(scene_of(panel=ground, box=box), sequence=Sequence.INDEPENDENT)
    assert sampled.mean() == pytest.approx(scattered.mean(), rel=0.025)
    assert roughness < 0.5 or sampled.std() < 0.6 * scattered.std()


def test_a_shape_casts_a_shadow(draw):
    blocker = Shape("cylinder", BLACK, (0.0, 1.5, 0.0), (0.5, 0.1, 0.5))
    color, _, _ = draw(scene_of(panel=floor(), lamp=ceiling_lamp(0.2, 3.0), cylinder=blocker), 4)
    assert not color.any()


def test_guides_hold_the_first_rough_surface(draw):
    _, albedo, normal = draw(scene_of(panel=floor(Material(color=(0.1, 0.2, 0.3)))), 1)
    np.testing.assert_allclose(albedo, np.broadcast_to([0.1, 0.2, 0.3], albedo.shape), atol=1e-6)
    np.testing.assert_allclose(normal, np.broadcast_to([0, 1, 0], normal.shape), atol=1e-6)

    wall = Shape("box", Material(color=(0.8, 0.4, 0.2)), (0.0, 0.0, -3.0), (9.0, 9.0, 1.0))
    _, albedo, normal = draw(scene_of(panel=floor(Material("metal", WHITE)), box=wall), 4)
    assert albedo.mean((0, 1)) == pytest.approx([0.8, 0.4, 0.2], abs=0.01)
    assert normal.mean((0, 1)) == pytest.approx([0, 0, 1], abs=0.01)


def test_up_is_the_first_row_and_right_the_last_column(draw):
    bulb = Shape("sphere", glow(1.0), (0.8, 0.8, 0.0), (0.3, 0.3, 0.3))
    color, _, _ = draw(scene_of(bulb=bulb, camera=Camera()), 1)
    assert color[:16, 16:].sum() == color.sum() > 0


def test_the_lens_blurs_only_what_is_out_of_focus(draw):
    def brightest(depth, lens_radius):
        bulb = Shape("sphere", glow(1.0), (0.0, 0.0, depth), (0.2, 0.2, 0.2))
        return draw(scene_of(bulb=bulb, camera=Camera(lens_radius=lens_radius)))[0].max()

    assert brightest(0.0, 0.6) > 0.95
    assert brightest(2.5, 0.0) > 0.95
    assert brightest(2.5, 0.6) < 0.7


def test_blue_noise_cancels_between_neighbours(draw):
    def coarse_noise(sequence):
        color, _, _ = draw(scene_of(panel=floor(), lamp=ceiling_lamp(3.0, 1.0)), 1, sequence=sequence)
        return color[..., 0].reshape(8, 4, 8, 4).mean((1, 3)).std()

    assert coarse_noise(Sequence.BLUE_NOISE) < 0.7 * coarse_noise(Sequence.INDEPENDENT)


def test_a_scene_of_other_shapes_needs_another_program(draw):
    other = Scene((floor(),), PROBE)
    assert definitions(other, True) != definitions(scene_of(), True)
    with pytest.raises(ValueError, match="other shapes"):
        draw(other)
