"""Mesh files as programs write them, and as they arrive damaged."""

import json
import math
import struct
import tracemalloc
import zlib

import numpy as np
import pytest

from grainless.app.tracer.catalogue import describe_scene, load_meshes, load_scene
from grainless.app.tracer.loading import Loading
from grainless.app.tracer.mesh.triangles import area_vectors, bake
from grainless.app.tracer.mesh_files import contents
from grainless.app.tracer.mesh_files.reader import read_mesh_file
from grainless.weights.errors import GrainlessError
from tests.support.gltf import LOOKING_DOWN, Gltf, ball, cube, level_quad, material, png

TRIANGLE = {"POSITION": np.eye(3)}
OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nv 0 0 1\nv 1 0 1\nv 1 1 1\nv 0 1 1\nf 4 5 6 7\n"
# An L, from a corner that does not see all the others.
CONCAVE = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]


def triangles_of(path):
    with np.errstate(invalid="ignore"):
        return bake(read_mesh_file(path, Loading()).parts)[0]


def left_out(path):
    load_meshes(describe_scene(path), loading := Loading())
    return loading.left_out


def written(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def ply(form, vertices, faces, extra=(), comment="made for a test", line_end="\n"):
    """`extra` names the bytes that follow each position."""
    header = ["ply", f"format {form} 1.0", f"comment {comment}", f"element vertex {len(vertices)}"]
    header += [*(f"property float {name}" for name in "xyz"), *(f"property uchar {name}" for name in extra)]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""]
    rows = [(f"3f{len(extra)}B", row) for row in vertices] + [(f"B{len(face)}i", (len(face), *face)) for face in faces]
    if form == "ascii":
        return (
            line_end.join(header + [" ".join(map(str, row)) for _, row in rows])
            .replace(line_end * 2, line_end)
            .encode()
        )
    order = ">" if "big" in form else "<"
    return line_end.join(header).encode() + b"".join(struct.pack(order + kinds, *row) for kinds, row in rows)


def test_the_node_tree_places_every_instance(tmp_path):
    scene = Gltf()
    mesh = scene.mesh(TRIANGLE)
    scene.put("cameras", {"type": "perspective", "perspective": {"yfov": 1}})
    parent = scene.node(camera=0, translation=[10, 0, 0], rotation=[0, 0, 0.5**0.5, 0.5**0.5], scale=[2, 2, 2])
    scene.node(parent, mesh=mesh, matrix=[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1])
    many = {"attributes": {"TRANSLATION": scene.accessor([[0.0, 5, 0], [0, 7, 0]])}}
    scene.node(mesh=mesh, extensions={"EXT_mesh_gpu_instancing": many})
    scene.put("nodes", {"mesh": mesh})  # in no scene
    firsts = triangles_of(scene.write(tmp_path / "tree.gltf")).corners[:, 0]
    np.testing.assert_allclose(firsts, [(10, 4, 0), (1, 5, 0), (1, 7, 0)], atol=1e-6)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 2, 1, 3]), (6, [0, 2, 3, 1])], ids=["strip", "fan"])
def test_strips_and_fans_keep_their_winding(tmp_path, mode, order):
    scene = Gltf()
    scene.node(mesh=scene.mesh(level_quad() | {"faces": order}, mode=mode))
    np.testing.assert_allclose(area_vectors(triangles_of(scene.write(tmp_path / "a.glb")).corners), [(0, 2, 0)] * 2)


def test_quantised_interleaved_and_sparse_positions(tmp_path):
    scene, stored = Gltf(), np.int16([[32767, 0, 0, 9], [0, -32767, 0, 9], [0, 0, 0, 9]])
    indices = {"bufferView": scene.view(bytes([2])), "componentType": 5121}
    sparse = {"count": 1, "indices": indices, "values": {"bufferView": scene.view(np.int16([0, 0, 32767]).tobytes())}}
    form = {"componentType": 5122, "normalized": True, "type": "VEC3", "count": 3, "sparse": sparse}
    scene.add({"POSITION": scene.put("accessors", {"bufferView": scene.view(stored.tobytes(), byteStride=8), **form})})
    np.testing.assert_allclose(triangles_of(scene.write(tmp_path / "a.glb")).corners[0], np.diag([1, -1, 1]))


def test_files_beside_a_gltf_are_found_and_watched(tmp_path):
    scene = Gltf()
    scene.add(level_quad(), material(pbr={"baseColorTexture": scene.texture("../my%20maps/r%C3%B8d.png")}))
    for folder in ("my maps", "scene"):
        (tmp_path / folder).mkdir()
    files = {
        written(tmp_path / "scene/../my maps/rød.png", png([[0]])),
        written(tmp_path / "scene/a b.bin", scene.data),
    }
    path = scene.write(tmp_path / "scene/a.GLTF", "a%20b.bin")
    written(path, b"\xef\xbb\xbf" + path.read_bytes())
    read_mesh_file(path, loading := Loading())
    assert set(loading.stamps) == {path, *files}


@pytest.mark.parametrize("pitch_deg", [-70, 0, 60])
def test_the_files_first_camera_is_taken_and_orbits_about_y(tmp_path, pitch_deg):
    scene, half = Gltf().add(cube(), scale=[30] * 3), math.radians(-pitch_deg) / 2
    for yfov in (0.5, 1.0):
        scene.put("cameras", {"type": "perspective", "perspective": {"yfov": yfov}})
    scene.node(camera=1)
    scene.node(
        scene.node(scale=[3, 3, 3]), camera=0, translation=[1, 2, 3], rotation=[math.sin(half), 0, 0, math.cos(half)]
    )
    camera = load_scene(scene.write(tmp_path / "a.glb")).camera
    assert (*camera.eye, camera.pitch_deg, camera.fov_deg) == pytest.approx((3, 6, 9, pitch_deg, math.degrees(0.5)))
    assert camera.up == (0, 1, 0) and 10 < camera.distance < 70


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_a_camera_frames_the_scene_without_its_floor_or_a_stray(tmp_path, scale):
    scene = Gltf().add(ball(), scale=[scale] * 3, translation=[scale, 0, 0]).add(level_quad(200 * scale))
    camera = load_scene(
        scene.add(cube(), translation=[0, 0, 1e5 * scale], scale=[scale] * 3).write(tmp_path / "a.glb")
    ).camera
    assert np.divide(camera.target, scale) == pytest.approx((1, 0, 0), abs=0.01) and 3 < camera.distance / scale < 8


def test_what_is_not_supported_is_named_and_the_rest_is_shown(tmp_path):
    scene = Gltf().add(cube())
    scene.node(mesh=scene.mesh(TRIANGLE, mode=1))
    bare = scene.put("accessors", {"componentType": 5126, "type": "VEC3", "count": 3})
    scene.node(mesh=scene.mesh({"POSITION": bare}, extensions={"KHR_draco_mesh_compression": {"bufferView": 0}}))
    scene.add(TRIANGLE).json["bufferViews"][-1] |= {
        "buffer": 1,
        "extensions": {"EXT_meshopt_compression": {"buffer": 0}},
    }
    scene.add({"POSITION": np.diag([1, 1, np.nan])})
    scene.node(camera=scene.put("cameras", {"type": "orthographic"}), rotation=LOOKING_DOWN)
    used = ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_materials_sheen"]
    scene.json |= {"animations": [{}], "extensionsUsed": [*used, "KHR_materials_ior"]}
    scene.json["buffers"] = [{}, {"byteLength": 999, "extensions": {used[1]: {"fallback": True}}}]
    others = ["points and lines", "orthographic cameras", "triangles whose corners are not finite"]
    assert left_out(path := scene.write(tmp_path / "a.glb")) == ["animation", *used, *others]
    assert load_scene(path).mesh.triangles == 12


def damaged(kind, **changes):
    def damage(scene):
        scene.json[kind][-1] |= changes

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda scene: scene.add(cube() | {"faces": [0, 1, 8]}),
            "vertex index 8, but there are 8 vertices, in the mesh 1",
        ),
        (lambda scene: scene.add(cube() | {"NORMAL": np.eye(3)}), "normals .* do not fit 8 vertices"),
        (damaged("nodes", mesh=-1), r"bad index: meshes\[-1\], of 1"),
        (damaged("nodes", children=[0]), "its own ancestor"),
        (damaged("nodes", scale=[1, math.nan, 1]), "scale must be like"),
        (damaged("accessors", count=600), "past the end of its data"),
        (damaged("bufferViews", byteLength=10**6), "cut short"),
        (damaged("images", uri="gone.png"), "the texture gone.png is missing"),
        (damaged("images", uri="a.glb"), "the texture a.glb is damaged"),
        (damaged("images", uri="."), "is not a file"),
        (damaged("images", uri="https://example.invalid/a.png"), "fetches nothing from the network"),
        (damaged("images", uri="\\\\server.invalid\\share\\a.png"), "fetches nothing from the network"),
        (lambda scene: scene.json.update(asset={"version": "1.0"}), "not glTF 2"),
        (lambda scene: scene.json.update(scenes=[{}]), "no triangles"),
        (damaged("nodes", scale=[0, 0, 0]), "none of its triangles has an area"),
    ],
)
def test_a_bad_gltf_is_refused_with_its_cause(tmp_path, damage, message):
    scene = Gltf()
    damage(scene.add(level_quad(), material(pbr={"baseColorTexture": scene.texture([[0]])})))
    with pytest.raises(GrainlessError, match=f"a.glb.*{message}"):
        load_scene(scene.write(tmp_path / "a.glb"))


def test_a_cut_texture_is_named(tmp_path):
    written(tmp_path / "cut.png", png(np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8))[:300])
    scene = Gltf()
    scene.add(level_quad(), material(pbr={"baseColorTexture": scene.texture("cut.png")}))
    with pytest.raises(GrainlessError, match=r"the texture cut\.png is damaged or cut short"):
        load_scene(scene.write(tmp_path / "a.glb"))


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.ply"])
def test_a_file_cut_anywhere_is_refused(tmp_path, name):
    path = tmp_path / name
    whole = (
        ply("binary_little_endian", CONCAVE, [range(6), (0, 1, 2)])
        if name == "a.ply"
        else Gltf().add(cube()).write(path).read_bytes()
    )
    for length in range(0, len(whole), 7):
        with pytest.raises(GrainlessError, match=r"cut short|empty"):
            load_scene(written(path, whole[:length]))


def test_no_wrong_value_in_a_gltf_is_taken_for_our_bug(tmp_path):
    scene = Gltf().lamp("spot", 1, [0, 1, 0], spot={"outerConeAngle": 1})
    texture = scene.texture([[0]], {"wrapS": 33071}, texCoord=0)
    scene.add(
        level_quad(), material(emissiveFactor=[1, 1, 1], emissiveTexture=texture, alphaMode="MASK"), scale=[1, 1, 1]
    )
    scene.node(camera=scene.put("cameras", {"perspective": {"yfov": 1}}), scale=[1, 1, 1], translation=[0, 1, 0])
    whole, refused = json.loads(scene.write(path := tmp_path / "a.gltf").read_text()), 0

    def places(owner):
        for key in owner if isinstance(owner, dict) else range(len(owner)) if isinstance(owner, list) else ():
            yield owner, key
            yield from places(owner[key])

    rng = np.random.default_rng(0)
    wrong = [None, -1, 0, 1e300, 1.0, "\0", [], {}, 2**40]
    for owner, key in places(whole):
        right = owner[key]
        for index in rng.choice(len(wrong), 4, replace=False):
            owner[key] = wrong[index]
            try:
                load_scene(written(path, json.dumps(whole)))
            except GrainlessError:
                refused += 1
        owner[key] = right
    assert refused > 100


def png_header(side):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I", 13) + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"\0\0\0\0IDAT"


def many_instances(scene, folder):
    mesh = scene.mesh(ball(100))
    for _ in range(300):
        scene.node(mesh=mesh)


def textures(count, side):
    def add(scene, folder):
        for index in range(count):
            written(folder / f"{index}.png", png_header(side))
            scene.add(level_quad(), material(pbr={"baseColorTexture": scene.texture(f"{index}.png")}))

    return add


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (many_instances, "triangles or more, but the most is 5,000,000"),
        (lambda scene, _: damaged("accessors", count=10**12)(scene.add(cube())), "the most is 5,000,000"),
        (textures(1, 9000), "more pixels than 8192x8192"),
        (textures(1, 60000), "more pixels than 8192x8192"),
        (textures(17, 8192), "more than 4 GB"),
    ],
)
def test_a_scene_past_a_limit_is_refused_before_it_is_allocated(tmp_path, fill, message):
    fill(scene := Gltf(), tmp_path)
    load_scene(Gltf().add(cube()).write(tmp_path / "imports.glb"))
    tracemalloc.start()
    try:
        with pytest.raises(GrainlessError, match=message):
            load_scene(scene.write(tmp_path / "a.glb"))
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "data"), [("a.obj", OBJ), ("a.ply", ply("ascii", CONCAVE, [range(6)]))])
def test_polygons_count_towards_the_limit(tmp_path, monkeypatch, name, data):
    monkeypatch.setattr(contents, "MOST_TRIANGLES", 2)
    with pytest.raises(GrainlessError, match="the most is 2"):
        load_scene(written(tmp_path / name, data))


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + OBJ.replace("\n", "\r\n"),
        OBJ.replace("\n", "\r"),
        OBJ.replace(" ", "\t").replace("\n", "  # f 9 9 9\n  "),
        OBJ.replace("f 1 2 3", "f -3 -2 -1").replace("f 4 5 6 7", "f -4 -3 \\\n -2 -1"),
        OBJ.replace("f 1 2 3", "vt 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1").replace("f 4 5 6 7", "f 4//1 5//1 6//1 7//1"),
        OBJ.replace("f 1 2 3", "g a\nusemtl none\nf 1// 2// 3//").replace("v 1 0 1", "v 1 0 1 1.0"),
        "# Größe\n".encode("cp1252") + OBJ.encode(),
    ],
)
def test_an_obj_as_people_save_it(tmp_path, typed):
    clean = triangles_of(written(tmp_path / "clean.obj", OBJ)).corners
    assert clean[0].tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]] and len(clean) == 3
    np.testing.assert_array_equal(triangles_of(written(tmp_path / "typed.OBJ", typed)).corners, clean)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.obj", OBJ + "f 1 2 8", "bad index: there are 7 vertices"),
        ("a.obj", OBJ + "f 0 1 2", "bad index: they start at 1"),
        ("a.obj", OBJ + "f -8 1 2", "bad index"),
        ("a.obj", OBJ + "vn 0 0 1\nf 1//1 2//1 3//2", "bad index, of a normal"),
        ("a.obj", OBJ + "f 1 2", "line 'f 1 2' is cut short"),
        ("a.obj", OBJ + "v 1 2", "line 'v 1 2' is cut short"),
        ("a.obj", OBJ.replace("v 1 0 1", "v 1,5 0 1"), "damaged"),
        ("a.obj", OBJ.encode("utf-16"), "save it as UTF-8"),
        ("a.obj", OBJ + "f x 2 3", "damaged"),
        ("a.obj", "v 0 0 0", "no triangles"),
        ("a.ply", ply("ascii", CONCAVE, [(0, 1, 6)]), "vertex index 6"),
        ("a.ply", ply("ascii", CONCAVE, [(0, 1, -1)]), "vertex index -1"),
        ("a.ply", ply("ascii", CONCAVE, [(0, 1, 2)] * 2)[:-8], "cut short"),
        ("a.ply", ply("ascii", CONCAVE, [(0, 1, 2), (0, 1, 2, 3)])[:-2], "cut short"),
        ("a.ply", ply("ascii", CONCAVE, []), "not supported: points"),
    ],
)
def test_a_bad_obj_or_ply_is_refused_with_its_cause(tmp_path, name, data, message):
    with pytest.raises(GrainlessError, match=message):
        load_scene(written(tmp_path / name, data))


def test_an_objs_materials(tmp_path):
    path = written(
        tmp_path / "a.obj", "mtllib a.mtl b.mtl\n" + OBJ.replace("f 1", "usemtl a\nf 1").replace("f 4", "usemtl b\nf 4")
    )
    written(
        tmp_path / "a.mtl", "newmtl a\nKd 0.1 0.2 0.3 # blue\nKs 0\nKe 5 4 3\nd 0.5\nnewmtl unused\nmap_Kd gone.png"
    )
    assert left_out(path) == ["the materials of b.mtl, which is missing"]
    written(tmp_path / "b.mtl", "# Blender\nnewmtl b\nNs 250\nKa 1 1 1\nillum 3")
    a, b = (part.material for part in read_mesh_file(path, Loading()).parts)
    assert (a.color, a.emission, a.alpha, a.cutoff, a.specular) == ((0.1, 0.2, 0.3), (5, 4, 3), 0.5, None, 0)
    assert (b.roughness, b.metallic) == (0.5, 1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_ply_of_mixed_and_concave_polygons_with_colours(tmp_path, form, line_end):
    vertices = [(*point, 255, 128, 0) for point in CONCAVE]
    data = ply(form, vertices, [range(6), (4, 5, 0), range(5, -1, -1)], ("red", "green", "blue"), line_end=line_end)
    triangles = triangles_of(written(tmp_path / "a.ply", data))
    areas = area_vectors(triangles.corners)[:, 2]
    assert (areas[areas > 0].sum(), areas[areas < 0].sum()) == (4, -3)
    np.testing.assert_allclose(triangles.colors.reshape(-1, 4), [(1, 0.2159, 0, 1)] * 3 * len(areas), atol=1e-3)


def test_a_scan_is_smooth_a_box_keeps_its_edges_and_blenders_ply_has_z_up(tmp_path):
    points, merged = np.unique(ball()["POSITION"], axis=0, return_inverse=True)
    smooth = triangles_of(written(tmp_path / "a.ply", ply("ascii", points, merged.ravel()[ball()["faces"][200:-200]])))
    assert np.median(np.linalg.norm(smooth.normals[..., :3] / 32767 - smooth.corners, axis=2)) < 0.02
    path = written(tmp_path / "b.ply", ply("ascii", *cube().values(), comment="Created in Blender"))
    assert set(np.abs(triangles_of(path).normals).ravel()) == {0, 32767}
    assert load_scene(path).camera.up == (0, 0, 1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", r"shapes\[1\].file must be the name of a file"),
        ('file = "gone.glb"', "gone.glb: it is missing"),
        ('file = "//server.invalid/a.glb"', "fetches nothing from the network"),
        ('file = "a.glb", radius = 2', r"shapes\[1\].radius is not a key"),
        ('file = "a.glb", material = { pattern = "wood" }', "no pattern or bump"),
    ],
)
def test_a_mistake_in_a_placed_mesh_is_named(tmp_path, keys, message):
    with pytest.raises(GrainlessError, match=message):
        load_scene(written(tmp_path / "a.toml", f'shapes = [{{ kind = "mesh"{", " * bool(keys)}{keys} }}]'))


def test_an_obj_in_which_only_some_vertices_have_colours(tmp_path):
    colors = triangles_of(written(tmp_path / "a.obj", OBJ.replace("v 1 0 0", "v 1 0 0 1 0.5 0"))).colors
    np.testing.assert_allclose(colors[0, :, :3], [(1, 1, 1), (1, 0.214, 0), (1, 1, 1)], atol=1e-3)


@pytest.mark.parametrize(("roll_deg", "kept_deg"), [(1, 0), (20, 20)])
def test_only_a_slight_roll_is_taken_out_of_the_files_camera(tmp_path, roll_deg, kept_deg):
    scene, half = Gltf().add(cube()), math.radians(roll_deg) / 2
    camera = scene.put("cameras", {"perspective": {"yfov": 1}})
    scene.node(camera=camera, translation=[0, 0, 5], rotation=[0, 0, math.sin(half), math.cos(half)])
    up = load_scene(scene.write(tmp_path / "a.glb")).camera.up
    assert math.degrees(math.atan2(-up[0], up[1])) == pytest.approx(kept_deg)
