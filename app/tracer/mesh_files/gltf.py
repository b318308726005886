"""Reads glTF and GLB: the node tree, and the meshes, lights and cameras on it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from ..tables import Mistake
from . import gltf_materials
from .contents import Array, Contents, Lamp, MeshMaterial, Part, Viewpoint, check_triangles, in_picture_units
from .gltf_document import Document, Json, extension, numbers
from .resources import Resources

_INSTANCING, _LIGHTS, _VISIBILITY = "EXT_mesh_gpu_instancing", "KHR_lights_punctual", "KHR_node_visibility"
_EXTENSIONS = (*gltf_materials.EXTENSIONS, _INSTANCING, _LIGHTS, _VISIBILITY, "KHR_mesh_quantization")
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_BLENDERS_PLAIN = 20  # by default it writes candela and lux, which are then larger than this
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def _matrices(translation: Array, rotation: Array, scale: Array) -> Array:
    """From rows of each."""
    x, y, z, w = (rotation / np.maximum(np.linalg.norm(rotation, axis=1, keepdims=True), 1e-30)).T
    turns = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    matrices = np.tile(np.eye(4), (max(len(translation), len(rotation), len(scale)), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = np.transpose(turns, (2, 0, 1)) * scale[:, None], translation
    return matrices


def _placed_nodes(document: Document) -> Iterator[tuple[Json, Array]]:
    """Each node of the scene, in the file's order, with its matrix to the world."""
    if document.json.get("scenes"):
        roots = document.item("scenes", document.json.get("scene", 0)).get("nodes", [])
    else:
        nodes = document.json.get("nodes", [])
        roots = sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])})
    waiting, seen = [(index, np.eye(4)) for index in reversed(roots)], set()
    while waiting:
        index, matrix = waiting.pop()
        node = document.item("nodes", index)
        if index in seen:
            raise Mistake(f"nodes[{index}] has two parents, or is its own ancestor")
        seen.add(index)
        if "matrix" in node:
            matrix = matrix @ np.reshape(numbers(node, "matrix", (0,) * 16), (4, 4)).T
        elif node.keys() & _AT_REST:
            matrix = matrix @ _matrices(*(np.array([numbers(node, *each)]) for each in _AT_REST.items()))[0]
        if not (np.abs(matrix) < 1e30).all():
            raise Mistake(f"nodes[{index}] is scaled or moved beyond all measure")
        if extension(node, _VISIBILITY).get("visible", True):
            yield node, matrix
            waiting += [(child, matrix) for child in reversed(node.get("children", []))]


def _instances(document: Document, node: Json, matrix: Array, triangles: int) -> Array:
    """`triangles` is the count of each."""
    if "skin" in node:  # its vertices are in the world already
        return np.eye(4)[None]
    if not (named := extension(node, _INSTANCING).get("attributes")):
        return matrix[None]
    check_triangles(triangles * max(document.item("accessors", index)["count"] for index in named.values()))
    rows = (document.array(named[key.upper()]) if key.upper() in named else [rest] for key, rest in _AT_REST.items())
    return np.asarray(matrix @ _matrices(*(np.array(each, np.float64) for each in rows)))


def _readable(document: Document, mesh: int) -> list[Json]:
    """The primitives that can be shown."""
    found = []
    for primitive in document.item("meshes", mesh)["primitives"]:
        position = primitive["attributes"].get("POSITION")
        is_draco = bool(extension(primitive, "KHR_draco_mesh_compression"))
        if primitive.get("mode", _TRIANGLES) not in (_TRIANGLES, _STRIP, _FAN):
            document.resources.loading.leave_out("points and lines")
        elif position is not None and not document.is_compressed(position):
            found += [primitive] * (not is_draco or "bufferView" in document.item("accessors", position))
        if primitive.get("targets"):
            document.resources.loading.leave_out("morph targets")
    return found


def _triangle_count(document: Document, primitive: Json) -> int:
    count = int(document.item("accessors", primitive.get("indices", primitive["attributes"]["POSITION"]))["count"])
    return max(count // 3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else count - 2, 0)


def _part(document: Document, primitive: Json, material: MeshMaterial, placements: Array) -> Part:
    named, mode = primitive["attributes"], primitive.get("mode", _TRIANGLES)
    positions = document.array(named["POSITION"])
    normals, colors, *uvs = (
        document.array(named[name]) if name in named else None
        for name in ("NORMAL", "COLOR_0", "TEXCOORD_0", "TEXCOORD_1")
    )
    order = document.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(positions))
    n = np.arange(_triangle_count(document, primitive))
    corners = {
        _TRIANGLES: (3 * n, 3 * n + 1, 3 * n + 2),
        _STRIP: (n, n + 1 + n % 2, n + 2 - n % 2),
        _FAN: (n + 1, n + 2, 0 * n),
    }
    faces = order[np.column_stack(corners[mode])].astype(np.int64)
    return Part(positions, faces, material, normals, tuple(uvs), colors, placements)


def _lamp(document: Document, index: int, placement: Array) -> Lamp:
    lights = extension(document.json, _LIGHTS).get("lights", [])
    if index not in range(len(lights)):
        raise Mistake(f"it has a bad index: lights[{index!r}], of {len(lights)}")
    light = lights[index]
    intensity = tuple(np.maximum(np.multiply(numbers(light, "color", (1, 1, 1)), numbers(light, "intensity", 1)), 0))
    if light["type"] != "spot":
        return Lamp(placement, intensity, light["type"] == "directional")
    cone = light.get("spot", {})
    inner, outer = numbers(cone, "innerConeAngle", 0), numbers(cone, "outerConeAngle", math.pi / 4)
    return Lamp(placement, intensity, cone_cosines=(math.cos(inner), math.cos(outer)))


def _viewpoint(document: Document, index: int, placement: Array) -> Viewpoint:
    if (lens := document.item("cameras", index).get("perspective")) is None:
        document.resources.loading.leave_out("orthographic cameras")
        return Viewpoint(placement, None)
    return Viewpoint(placement, min(max(math.degrees(numbers(lens, "yfov", 0.6)), 0.01), 179))


def read(data: bytes, resources: Resources) -> Contents:
    document = Document(data, resources)
    for key, name in (("animations", "animation"), ("skins", "skinning")):
        if document.json.get(key):
            resources.loading.leave_out(name)
    for name in document.json.get("extensionsUsed", []):
        if name not in _EXTENSIONS:
            resources.loading.leave_out(str(name)[:60])

    primitives, material = cache(partial(_readable, document)), cache(partial(gltf_materials.read_material, document))
    placements: dict[int, list[Array]] = defaultdict(list)
    lamps, cameras, triangles = [], [], 0
    for node, matrix in _placed_nodes(document):
        if "mesh" in node and (each := sum(_triangle_count(document, one) for one in primitives(node["mesh"]))):
            placements[node["mesh"]].append(instances := _instances(document, node, matrix, each))
            check_triangles(triangles := triangles + each * len(instances))
        if light := extension(node, _LIGHTS):
            lamps.append(_lamp(document, light["light"], matrix))
        if "camera" in node:
            cameras.append((node["camera"], matrix))

    parts = []
    for mesh, matrices in placements.items():
        for primitive in primitives(mesh):
            try:
                parts.append(_part(document, primitive, material(primitive.get("material")), np.concatenate(matrices)))
            except Mistake as error:
                raise Mistake(f"{error}, in the mesh {document.item('meshes', mesh).get('name', mesh)}") from None
    viewpoint = _viewpoint(document, *min(cameras, key=lambda camera: camera[0])) if cameras else None
    if "Blender" in str(document.json["asset"].get("generator")):
        lamps = in_picture_units(lamps, are_photometric=any(max(lamp.intensity) > _BLENDERS_PLAIN for lamp in lamps))
    return Contents(parts, lamps, viewpoint)
