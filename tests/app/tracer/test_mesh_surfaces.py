"""What a ray finds on a mesh: the nearest triangle, its texture, its normal and its motion."""

import math
from contextlib import closing

import numpy as np
import pytest

from grainless.app.camera import Camera
from grainless.app.gl.objects import read_texture
from grainless.app.tracer.catalogue import load_scene
from grainless.app.tracer.film import Film
from grainless.app.tracer.mesh import atlas
from grainless.app.tracer.mesh.bvh import build_hierarchy
from grainless.app.tracer.scene import Pose
from tests.app.tracer.test_light_transport import FURNACE
from tests.support.gltf import Gltf, ball, glass, level_quad, material, png

# It sees exactly a level quad, with the texture's first row at the top.
ABOVE = Camera(distance=1, pitch_deg=90, fov_deg=90)
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
FOUR = [[RED, GREEN], [BLUE, WHITE]]
NEAREST, CLAMP, MIRROR = {"magFilter": 9728}, 33071, 33648


def motion_and_depth(renderer, camera, earlier, side=48):
    with closing(Film(side, side)) as film:
        renderer.draw_motion(film, Pose(camera), Pose(earlier))
        return read_texture(film.derived.id, side, side)


def distances_by_trying_all(corners, camera, side):
    rays = (camera.points_at((side, side), *np.indices((side, side))[::-1], 1.0) - camera.eye).reshape(-1, 1, 3)
    first, second, start = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], camera.eye - corners[:, 0]
    across, up = np.cross(rays, second), np.cross(start, first)
    u, v, t = (
        (a * b).sum(axis=-1) / (across * first).sum(axis=-1) for a, b in ((start, across), (rays, up), (second, up))
    )
    nearest = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf).min(axis=1)
    return np.nan_to_num(nearest, posinf=0).reshape(side, side)


@pytest.mark.parametrize("count", [1, 3, 5, 700])
def test_the_hierarchy_finds_the_nearest_triangle_and_its_motion(renderer_for, tmp_path, count):
    rng = np.random.default_rng(count)
    corners = 300 * rng.normal(size=(count, 1, 3)) + rng.normal(size=(count, 3, 3)) * rng.lognormal(
        3.5, 1, (count, 1, 1)
    )
    scene = load_scene(Gltf().add({"POSITION": corners.reshape(-1, 3) + 5000}).write(tmp_path / "soup.glb"))
    camera = scene.camera.dollied(0.6)
    found = motion_and_depth(renderer_for(scene), camera, earlier := camera.panned(0.1, 0))
    expected = distances_by_trying_all((corners + 5000).astype(np.float32).astype(float), camera, 48)
    assert expected.any()
    np.testing.assert_allclose(found[..., 2], expected, rtol=1e-4)
    rows, columns = np.nonzero(expected)
    points = camera.points_at((48, 48), columns, rows, expected[rows, columns])
    x, _, w = earlier.projection((48, 48), (0, 0, 0)) @ np.column_stack([points, np.ones(len(points))]).T
    np.testing.assert_allclose(found[rows, columns, 0], x / w - columns, atol=0.01, rtol=1e-3)


@pytest.mark.parametrize("growth", [0, 0.01], ids=["alike", "nested"])
def test_triangles_on_top_of_each_other_make_a_shallow_tree(growth):
    corners = np.exp(growth * np.arange(3000))[:, None, None] * (np.eye(3) - 0.5)
    assert build_hierarchy(corners.astype(np.float32), np.zeros((3000, 3), np.uint32)).depth < 64  # of 1,000 in a chain


def quarters(picture):
    return picture[8::16, 8::16]


def moved(**transform):
    return {"extensions": {"KHR_texture_transform": transform}}


@pytest.mark.parametrize(
    ("sampler", "use", "expected"),
    [
        ({}, {}, FOUR),
        ({}, moved(offset=[0.5, 0]), [[GREEN, RED], [WHITE, BLUE]]),
        ({}, moved(rotation=math.pi / 2), [[BLUE, RED], [WHITE, GREEN]]),
        ({"wrapS": CLAMP}, moved(offset=[1, 0]), [[GREEN, GREEN], [WHITE, WHITE]]),
        ({"wrapT": MIRROR}, moved(offset=[0, 1]), FOUR[::-1]),
        ({}, moved(scale=[0.4, 1]), [[RED, RED], [BLUE, BLUE]]),
        ({}, {"texCoord": 1}, [[WHITE, BLUE], [GREEN, RED]]),
    ],
)
def test_a_texture_lies_as_gltf_says(trace, sampler, use, expected):
    scene, quad = Gltf(), level_quad()
    look = material((0.5, 0.5, 0.5, 1), pbr={"baseColorTexture": scene.texture(FOUR, NEAREST | sampler, **use)})
    _, albedo, _ = trace(scene.add(quad | {"TEXCOORD_1": 1 - quad["TEXCOORD_0"]}, look), ABOVE, 1)
    np.testing.assert_allclose(quarters(albedo), np.divide(expected, 510), atol=1e-4)


def test_a_repeating_texture_is_filtered_across_its_edge_and_not_into_its_neighbour(trace):
    scene = Gltf()
    for y, texels in ((0, [[RED, BLUE]]), (-1, [[GREEN] * 2] * 2)):
        scene.add(level_quad(1, y), material(pbr={"baseColorTexture": scene.texture(texels)}))
    _, albedo, _ = trace(scene, ABOVE, 1)
    assert albedo[..., 1].max() == 0 and albedo[0, 0, 0] > albedo[0, 0, 2] > 0.15


def test_large_textures_are_reduced_and_sixteen_bits_are_scaled(trace, monkeypatch):
    monkeypatch.setattr(atlas, "LARGEST_SIDE", 8)
    scene = Gltf()
    texture = scene.texture(np.full((40, 4), 128 * 257, np.uint16))
    assert trace(scene.add(level_quad(), material(pbr={"baseColorTexture": texture})), ABOVE, 1)[1] == pytest.approx(
        0.2159, abs=1e-3
    )


def test_the_guides_and_the_depth_see_through_a_cut_out(trace, renderer_for, tmp_path):
    scene = Gltf().add(level_quad(9, -1), material((0, 0, 1, 1)))
    texture = scene.texture([[(*RED, 255), (*RED, 0)]], NEAREST)
    _, albedo, _ = trace(
        scene.add(level_quad(), material(pbr={"baseColorTexture": texture}, alphaMode="MASK")), ABOVE, 1
    )
    np.testing.assert_allclose(quarters(albedo)[0], [(1, 0, 0), (0, 0, 1)], atol=1e-5)
    depth = motion_and_depth(renderer_for(load_scene(tmp_path / "scene.glb")), ABOVE, ABOVE)[..., 2]
    assert depth[24, 23:25] == pytest.approx([1, 2], rel=1e-3)


@pytest.mark.parametrize(("mirror", "scale"), [(1, 1), (-1, 1), (1, 0.5)])
def test_a_normal_maps_red_is_right_and_its_green_is_up(trace, mirror, scale):
    scene = Gltf()
    look = material(normalTexture=scene.texture([[(191, 159, 255)]], scale=scale))
    _, _, normal = trace(scene.add(level_quad(), look, scale=[mirror, 1, 1]), ABOVE, 1)
    expected = np.array([0.5 * scale * mirror, 1, -0.25 * scale])
    assert normal[16, 16] == pytest.approx(expected / np.linalg.norm(expected), abs=0.01)


def test_smooth_normals_follow_an_uneven_scale(trace):
    _, _, normal = trace(Gltf().add(ball(16), material(), scale=[2, 1, -1]), Camera(distance=1000, fov_deg=0.2), 1)
    x = 1000 * math.tan(math.radians(0.1)) * (24.5 / 16 - 1)
    expected = np.array([x / 4, 0, math.sqrt(1 - x * x / 4)])
    assert normal[15:17, 24].mean(axis=0) == pytest.approx(expected / np.linalg.norm(expected), abs=0.02)


def test_blue_is_metal_and_green_is_roughness(trace):
    scene = Gltf().add(level_quad(9, 2), material((0, 0, 1, 1)))
    finish = scene.texture([[(0, 0, 255), (0, 255, 255)], [(255, 0, 0), (0, 0, 0)]], NEAREST)
    _, albedo, _ = trace(
        scene.add(level_quad(), material(metallic=1, pbr={"metallicRoughnessTexture": finish})), ABOVE, 4
    )
    # Only the smooth metal shows the ceiling in its guide.
    np.testing.assert_allclose(quarters(albedo)[..., 0], [[0, 1], [1, 1]], atol=0.01)


def test_vertex_colours_multiply_the_base_colour(trace):
    scene = Gltf()
    colors = scene.accessor(np.uint16([[0, 65535, 6554], [65535, 65535, 6554]] * 2), normalized=True)
    _, albedo, _ = trace(scene.add(level_quad() | {"COLOR_0": colors}, material((1, 0.3, 1, 1))), ABOVE, 1)
    assert albedo[5, 7] == pytest.approx([7.5 / 32, 0.3, 0.1], abs=2e-3)


def test_an_objs_texture_is_upright_and_its_opacity_map_cuts_holes(trace, tmp_path):
    (tmp_path / "Maps").mkdir()
    (tmp_path / "Maps" / "four colours.PNG").write_bytes(png(FOUR))
    (tmp_path / "holes.png").write_bytes(png(np.kron([[255, 255], [255, 0]], np.ones((64, 64))).astype(np.uint8)))
    (tmp_path / "my look.mtl").write_text(
        "newmtl Material #2\r\n\tmap_Kd -clamp on -s 1 1 1 maps\\Four Colours.png\r\n map_d C:\\art\\holes.png"
    )
    corners = "v -1 0 1\nv 1 0 1\nv 1 0 -1\nv -1 0 -1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    (tmp_path / "quad.obj").write_text(f"mtllib my look.mtl\n{corners}usemtl Material #2\nf 1/1 2/2 3/3 4/4")
    _, albedo, _ = trace(tmp_path / "quad.obj", ABOVE, 1)
    np.testing.assert_allclose(albedo[2::27, 2::27], np.divide([[RED, GREEN], [BLUE, (0, 0, 0)]], 255), atol=1e-3)


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        (
            "property list uchar float texcoord\nproperty int texnumber\n"
            "comment TextureFile a.png\ncomment TextureFile b.png",
            "3 0 1 2 6 0 0 1 0 1 1 0\n3 0 2 3 6 0 0 1 1 0 1 1",
            [BLUE, GREEN],
        ),
        (
            "property uchar red\nproperty uchar green\nproperty uchar blue",
            "3 0 1 2 0 0 255\n3 0 2 3 255 0 0",
            [RED, BLUE],
        ),
    ],
    ids=["textures", "colours"],
)
def test_a_plys_faces_have_their_own_textures_or_colours(trace, tmp_path, header, body, expected):
    for name, rows in (("a.png", [RED, GREEN]), ("b.png", [BLUE, WHITE])):
        (tmp_path / name).write_bytes(png([[color] for color in rows for _ in range(8)]))
    (path := tmp_path / "quad.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
        f"element face 2\nproperty list uchar int vertex_index\n{header}\nend_header\n"
        f"-1 0 1\n1 0 1\n1 0 -1\n-1 0 -1\n{body}\n"
    )
    _, albedo, _ = trace(path, ABOVE, 1)
    np.testing.assert_allclose([albedo[8, 8], albedo[24, 24]], np.divide(expected, 255), atol=1e-3)


def test_a_transmission_map_opens_only_part_of_a_sheet(trace):
    scene = Gltf().add(level_quad(9, -1), material((0, 0, 1, 1)))
    window = {"transmissionFactor": 1, "transmissionTexture": scene.texture([[RED, GREEN]], NEAREST)}
    _, albedo, _ = trace(scene.add(level_quad(), glass(transmission=window)), ABOVE, 4)
    assert albedo[:, :15, 0].max() < 0.01 and albedo[:, :15, 2].mean() > 0.9 and albedo[:, 17:].min() == 1


def test_a_frame_drawn_in_several_parts_is_the_same(trace, monkeypatch):
    whole = trace(Gltf().add(ball()), ABOVE.dollied(2), 3, sky=FURNACE)
    monkeypatch.setattr("grainless.app.tracer.renderer._MESH_PATHS_PER_DRAW", 5 * 32)
    np.testing.assert_array_equal(trace(Gltf().add(ball()), ABOVE.dollied(2), 3, sky=FURNACE), whole)
