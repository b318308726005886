"""Light on triangles, against closed forms and against Mitsuba."""

import math

import mitsuba as mi
import numpy as np
import pytest

from grainless.app.camera import Camera
from grainless.app.tracer.environment import environment_of
from grainless.app.tracer.scene import Sky
from grainless.gpu.transfer import srgb_decode
from tests.app.tracer.test_light_transport import FURNACE, PROBE, square_form_factor
from tests.support.gltf import Gltf, ball, cube, flipped, glass, glow, level_quad, material

GREY = material((0.5, 0.5, 0.5, 1))
SHEET = {"volume": {"thicknessFactor": 0}}


def floor():
    return Gltf().add(level_quad(50), GREY)


def sunny(row=20, column=80):
    radiance = np.full((64, 128, 3), 0.2, np.float32)
    radiance[row, column] = 2000, 1500, 1000
    return radiance


@pytest.mark.parametrize("shape", [ball(), cube()], ids=["ball", "cube"])
@pytest.mark.parametrize(
    "look",
    [
        material(),
        *(material(metallic=metal, roughness=rough, specular=1) for metal in (0, 0.5, 1) for rough in (0, 0.4, 1)),
        glass(),
        glass(**SHEET),
        material((1, 1, 1, 0.4), alphaMode="BLEND"),
        material(specular=1, roughness=0, extensions={"transmission": {"transmissionFactor": 0.5}}),
    ],
)
def test_a_white_mesh_vanishes_in_a_furnace(trace, shape, look):
    camera = Camera(fov_deg=15, yaw_deg=30, pitch_deg=20, distance=6)
    color, _, _ = trace(Gltf().add(shape, look), camera, 24, sky=FURNACE, bounces=40)
    assert color.mean() == pytest.approx(1, abs=0.012)


@pytest.mark.parametrize(("half", "cuts"), [(0.1, 1), (0.1, 30), (8.0, 3)])
def test_glowing_triangles_light_the_floor_by_their_form_factor(trace, half, cuts):
    color, _, _ = trace(floor().add(flipped(level_quad(half, 2, cuts)), glow(3)), PROBE)
    assert color.mean() == pytest.approx(0.5 * 3 * square_form_factor(half, 2), rel=0.01)
    assert half > 1 or color.std() < 0.01 * color.mean()  # sampled, and not found by chance


def test_only_a_double_sided_material_glows_from_behind(trace):
    assert not trace(floor().add(level_quad(1, 2), glow(3)), PROBE, 2)[0].any()
    color, _, _ = trace(floor().add(level_quad(1, 2), glow(3, doubleSided=True)), PROBE)
    assert color.mean() == pytest.approx(0.5 * 3 * square_form_factor(1, 2), rel=0.01)


def test_a_mirrored_instance_glows_from_the_same_side(trace):
    color, _, _ = trace(floor().add(flipped(level_quad(1, 2)), glow(3), scale=[-1, 1, 1]), PROBE)
    assert color.mean() == pytest.approx(0.5 * 3 * square_form_factor(1, 2), rel=0.01)


def test_an_emissive_map_lights_by_its_linear_mean(trace):
    scene = floor()
    texture = scene.texture([[[128] * 3, [0] * 3]], {"magFilter": 9728})
    color, _, _ = trace(scene.add(flipped(level_quad(1, 2, 4)), glow(3, emissiveTexture=texture)), PROBE)
    assert color.mean() == pytest.approx(0.5 * 3 * 0.2159 / 2 * square_form_factor(1, 2), rel=0.015)


@pytest.mark.parametrize("points", [1, 21])
def test_lamps_and_a_glow_add_up(trace, points):
    cone = {"spot": {"innerConeAngle": 0.2, "outerConeAngle": 0.8}}
    scene = floor().lamp("directional", 0.7, [9, 9, 9]).lamp("spot", 9, [1, 2, 0], **cone)
    for index in range(points):
        scene.lamp("point", 10 / points, [3 * math.cos(index), 4, 3 * math.sin(index)])
    color, _, _ = trace(
        scene.add(
            flipped(level_quad(0.2, 3)), material((0, 0, 0, 1), emissiveFactor=[1, 1, 1]), translation=[0, 0, 900]
        ),
        PROBE,
    )
    cosine = 2 / 5**0.5
    spot = 9 * ((cosine - math.cos(0.8)) / (math.cos(0.2) - math.cos(0.8))) ** 2 * cosine / 5
    assert color.mean() == pytest.approx(0.5 / math.pi * (0.7 + spot + 10 * 0.8 / 25), rel=0.015)


@pytest.mark.parametrize(
    ("generator", "lux", "shown"), [("", 60, 60), ("", 6830, 10), ("Blender", 68.3, 0.1), ("Blender", 3, 3)]
)
def test_lux_are_told_from_plain_numbers(trace, generator, lux, shown):
    scene = floor().lamp("directional", lux, [0, 1, 0])
    scene.json["asset"]["generator"] = generator
    assert trace(scene, PROBE, 1)[0].mean() == pytest.approx(0.5 / math.pi * shown, rel=1e-3)


@pytest.mark.parametrize("scale", [0.01, 100])
@pytest.mark.parametrize(("generator", "candela"), [("Blender", 4 * 683), ("Blender", 4), ("", 4)])
def test_a_placed_mesh_is_as_bright_at_any_scale(trace, tmp_path, scale, generator, candela):
    scene = floor().lamp("point", candela, [0, 2, 0])
    scene.json["asset"]["generator"] = generator
    scene.write(tmp_path / "a.glb")
    (path := tmp_path / "a.toml").write_text(f'shapes = [{{ kind = "mesh", file = "a.glb", scale = {scale} }}]')
    assert trace(path, PROBE.dollied(scale), 1)[0].mean() == pytest.approx(0.5 / math.pi, rel=0.01)


@pytest.mark.parametrize(
    ("look", "share"),
    [
        (material((0, 0, 0, 0.4), alphaMode="MASK"), 1),
        (material((0, 0, 0, 0.4), alphaMode="MASK", alphaCutoff=0.3), 0),
        (material((0, 0, 0, 0.4), alphaMode="BLEND"), 0.6),
        (material((0, 0, 0, 0.4)), 0),
        (glass((0.5, 0.5, 0.5, 1)), 0.5 * 0.96),
    ],
)
def test_light_falls_through_holes_and_sheets(trace, look, share):
    # The second layer lies in the same plane, and lets all through.
    scene = floor().add(level_quad(0.3, 1.9), look).add(level_quad(0.3, 1.9), material((0, 0, 0, 0), alphaMode="MASK"))
    color, _, _ = trace(scene.add(flipped(level_quad(0.1, 2)), glow(300)), PROBE, bounces=1)
    assert color.mean() == pytest.approx(share * 0.5 * 300 * square_form_factor(0.1, 2), rel=0.01)


def test_a_lamp_shines_out_of_its_glass_bulb(trace):
    scene = floor().add(ball(), glass(), translation=[0, 2, 0], scale=[0.1] * 3).lamp("point", 4, [0, 2, 0])
    assert trace(scene, PROBE, 2)[0].mean() == pytest.approx(0.5 / math.pi * 0.96, rel=0.01)


def test_solid_glass_absorbs_by_its_thickness(trace):
    volume = {"thicknessFactor": 1, "attenuationDistance": 100, "attenuationColor": [0.5, 1, 0.8]}
    scene = Gltf().add(cube(), glass(volume=volume, ior={"ior": 1}), scale=[100] * 3)
    color, _, _ = trace(scene, Camera(distance=500, fov_deg=1), 2, sky=FURNACE)
    assert color.mean((0, 1)) == pytest.approx([0.25, 1, 0.64], rel=0.01)


@pytest.mark.parametrize(("shape", "bends"), [(ball(), True), (ball() | {"faces": ball()["faces"][200:]}, False)])
def test_glass_refracts_only_if_it_is_closed_and_the_guides_see_through_it(trace, shape, bends):
    scene = Gltf().add(shape, glass())
    for x, color in ((-50, (1, 0, 0, 1)), (50, (0, 1, 0, 1))):
        scene.add(level_quad(50), material(color), translation=[x, -9, 0])
    _, albedo, normal = trace(scene, Camera(distance=30, pitch_deg=89, fov_deg=2), 8)
    assert albedo[:, 2:12, int(bends)].mean() > 0.85 > 0.05 > albedo[:, 2:12, int(not bends)].mean()
    assert normal[..., 1].mean() > 0.85


def test_a_sky_is_sampled_by_its_brightness(trace):
    radiance = sunny()
    down = np.pi * (np.arange(32) + 0.5) / 64
    irradiance = (radiance[:32].sum(axis=1).T * np.sin(down) * np.cos(down)).sum(axis=1) * np.pi / 64 * 2 * np.pi / 128
    color, _, _ = trace(floor(), PROBE, environment=environment_of("", radiance), sky_strength=2.0)
    assert color.mean((0, 1)) == pytest.approx(2 * 0.5 / math.pi * irradiance, rel=0.01)
    assert color[..., 0].std() < 0.15 * color[..., 0].mean()


@pytest.mark.parametrize(
    ("changes", "towards"),
    [
        ({}, (1, 1, 0)),
        ({"sky_rotation_deg": 90.0}, (0, 1, -1)),
        ({"up_axis": "z", "sky_rotation_deg": 90.0}, (0, 1, 1)),
    ],
)
def test_the_middle_of_a_sky_lies_towards_x_until_it_is_turned(trace, changes, towards):
    radiance = np.zeros((64, 128, 3), np.float32)
    radiance[14:18, 62:66] = 5
    camera = Camera.look_at((0, 1, 0), np.add((0, 1, 0), towards), fov_deg=2)
    color, albedo, _ = trace(
        Gltf().add(level_quad(0.1), GREY), camera, 1, environment=environment_of("", radiance), **changes
    )
    assert color.min() == pytest.approx(5) and albedo.min() == 1


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-5, 0), (1e7, 0), (1, 6e6)])
def test_a_closed_room_leaks_no_light_and_has_no_acne_at_any_scale(trace, scale, shift):
    def turned(shape, look):
        place = {"scale": [scale] * 3, "translation": [shift] * 3, "rotation": [0.1, 0.3, 0.2, 0.9]}
        return Gltf().add(shape, look, **place)

    inside, outside = (Camera((shift,) * 3, distance * scale, fov_deg=fov) for distance, fov in ((0.5, 120), (9, 5)))
    assert not trace(turned(ball(), material()), inside, sky=FURNACE)[0].any()
    assert trace(turned(cube(), GREY), outside, 4, sky=FURNACE)[0] == pytest.approx(0.5, abs=1e-4)


def test_a_small_thing_on_a_vast_floor_keeps_its_shadow(trace):
    scene = Gltf().add(level_quad(1e4), GREY).add(level_quad(0.01, 0.002, 4), material((0, 0, 0, 1)))
    under = Camera(distance=0.001, pitch_deg=60, fov_deg=5)
    assert trace(scene, under, 8, sky=Sky(sun_irradiance=(1, 1, 1)))[0].max() == 0


def test_a_mesh_and_shapes_light_and_hide_each_other(trace, tmp_path):
    Gltf().add(level_quad()).write(tmp_path / "q.glb")
    (path := tmp_path / "both.toml").write_text("""bounces = 1
        shapes = [
    { kind = "panel", half_size = [50, 1, 50], material = { color = 0.5 } },
    { kind = "sphere", position = [3, 4, 0], material = { kind = "light", color = 20 } },
    { kind = "sphere", position = [-3, 4, 0], material = { kind = "light", color = 20 } },
    { kind = "mesh", file = "q.glb", position = [-1.5, 2, 0], material = { color = 0 } },
    { kind = "mesh", file = "q.glb", position = [0, 2, 0], scale = 0.3, rotation_deg = [180, 0, 0], material = "l" },
    { kind = "mesh", file = "q.glb", position = [0, 4, 0], scale = 0.1, rotation_deg = [180, 0, 0], material = "l" },
        ]
        materials.l = { kind = "light", color = 20 }""")
    expected = 0.5 * (20 * (1 / 5) ** 2 * 0.8 + 20 * square_form_factor(0.3, 2))
    assert trace(path, PROBE, 64)[0].mean() == pytest.approx(expected, rel=0.015)


def mitsuba_mesh(shape, bsdf, position=(0, 0, 0), scale=1, emitter=None):
    properties = mi.Properties()
    for name, plugin in {"bsdf": bsdf, "emitter": emitter}.items():
        if plugin:
            properties[name] = mi.load_dict(plugin)
    mesh = mi.Mesh(
        "", len(shape["POSITION"]), len(shape["faces"]), properties, "NORMAL" in shape, "TEXCOORD_0" in shape
    )
    values = mi.traverse(mesh)
    values["vertex_positions"] = (shape["POSITION"] * scale + position).astype("f4").ravel()
    values["faces"] = shape["faces"].astype("u4").ravel()
    for name, key in (("NORMAL", "vertex_normals"), ("TEXCOORD_0", "vertex_texcoords")):
        if name in shape:
            values[key] = shape[name].astype("f4").ravel()
    values.update()
    return mesh


def test_a_scene_agrees_with_mitsuba(trace):
    mi.set_variant("scalar_rgb")
    texels = np.random.default_rng(0).integers(60, 240, (4, 4, 3), np.uint8)
    radiance = np.kron(np.random.default_rng(1).uniform(0, 1, (4, 8, 3)) ** 3, np.ones((32, 32, 1))).astype(np.float32)
    ours, red = Gltf(), {"type": "diffuse", "reflectance": {"type": "rgb", "value": (0.7, 0.2, 0.1)}}
    bitmap = {"type": "bitmap", "bitmap": mi.Bitmap(srgb_decode(texels / 255)), "filter_type": "nearest", "raw": True}
    textured = material(pbr={"baseColorTexture": ours.texture(texels, {"magFilter": 9728})})
    things = [
        (level_quad(4), textured, {"type": "diffuse", "reflectance": bitmap}, (0, 0, 0), 1),
        (cube(), material((0.7, 0.2, 0.1, 1)), red, (-1.3, 0.51, 0), 0.5),
        (ball(), glass(), {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}, (0, 0.61, 1), 0.6),
        (
            ball(),
            material(metallic=1, roughness=0.3),
            {"type": "roughconductor", "distribution": "ggx", "alpha": 0.09},
            (1.3, 0.61, 0),
            0.6,
        ),
        (
            level_quad(),
            material((0.7, 0.2, 0.1, 0.5), alphaMode="BLEND"),
            {"type": "mask", "opacity": 0.5, "in": {"type": "twosided", "in": red}},
            (0, 1.6, -1),
            0.8,
        ),
    ]
    theirs = {}
    for index, (shape, look, bsdf, position, scale) in enumerate(things):
        ours.add(shape, look, translation=position, scale=[scale] * 3)
        theirs[f"thing{index}"] = mitsuba_mesh(shape, bsdf, position, scale)
    ours.add(lamp := flipped(level_quad(1, 4)), glow(4))
    theirs["lamp"] = mitsuba_mesh(lamp, {"type": "diffuse", "reflectance": 0}, emitter={"type": "area", "radiance": 4})
    camera, place = Camera((0, 0.5, 0), 7, 10, 25), mi.ScalarTransform4f()
    pixel_filter = {"type": "gaussian", "stddev": 0.4}
    film = {"type": "hdrfilm", "width": 32, "height": 32, "rfilter": pixel_filter, "sample_border": True}
    theirs |= {
        "sky": {"type": "envmap", "bitmap": mi.Bitmap(radiance), "to_world": place.rotate((0, 1, 0), 90)},
        "eye": {
            "type": "perspective",
            "fov": 35,
            "to_world": place.look_at(camera.eye, camera.target, camera.up),
            "film": film,
        },
        "paths": {"type": "path", "max_depth": 20},
    }
    expected = np.array(mi.render(mi.load_dict({"type": "scene", **theirs}), spp=256))
    color, _, _ = trace(ours, camera, 256, filter_sigma_px=0.41, environment=environment_of("", radiance), bounces=19)
    blocks, expected_blocks = (picture.reshape(8, 4, 8, 4, 3).mean((1, 3)) for picture in (color, expected))
    assert color.mean((0, 1)) == pytest.approx(expected.mean((0, 1)), rel=0.01)
    assert blocks == pytest.approx(expected_blocks, rel=0.06, abs=0.01)
