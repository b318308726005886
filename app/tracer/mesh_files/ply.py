"""Reads PLY, through the raw elements that trimesh decodes."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from trimesh.exchange.ply import load_ply

from ....gpu.transfer import srgb_decode
from ..tables import Mistake
from .contents import CUT_SHORT, WHITE, Array, Bitmap, Contents, MeshMaterial, Part, TextureMap, check_triangles
from .polygons import smoothed, triangulated, unshared
from .resources import Resources

_BYTES = {"char": 1, "int8": 1, "short": 2, "int16": 2, "double": 8, "float64": 8, "int64": 8}  # 4 for the rest
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
_RGB = ("red", "green", "blue")
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?ply\s.*?^end_header[ \t]*\r?\n", re.DOTALL | re.MULTILINE)
_TEXTURE_FILE = re.compile(r"^comment\s+TextureFile\s+(.*\S)", re.IGNORECASE | re.MULTILINE)

_Element = tuple[str, int, list[list[str]]]  # its name, its count, and the words of each property


def _elements(header: str) -> list[_Element]:
    found: list[_Element] = []
    for key, *words in filter(None, map(str.split, header.splitlines())):
        if key == "element":
            found.append((words[0], int(words[1]), []))
        elif key == "property":
            found[-1][2].append(words)
    return found


def _size(kind: str) -> int:
    return _BYTES.get(kind.removeprefix("u"), 4)


def _binary_records(body: bytes, start: int, element: _Element, order: Any) -> tuple[list[list[bytes]], int]:
    """Grouped by their lengths, and where they end."""
    _, count, properties = element
    sizes = [(_size(words[1]), _size(words[2])) if words[0] == "list" else (0, _size(words[0])) for words in properties]
    if not any(counter for counter, _ in sizes):
        end = start + count * sum(size for _, size in sizes)
        return [[body[start:end]]], end
    groups = defaultdict(list)
    for _ in range(count):
        end = start
        for counter, size in sizes:
            end += counter + size * (int.from_bytes(body[end : end + counter], order) if counter else 1)
        if end > len(body):
            raise Mistake(CUT_SHORT)
        groups[end - start].append(body[start:end])
        start = end
    return list(groups.values()), start


def _is_whole(line: bytes, properties: list[list[str]]) -> bool:
    words, count = line.split(), 0
    for kind, *_ in properties:
        count += 1 + (int(words[count]) if kind == "list" and count < len(words) else 0)
    return count <= len(words)


def _groups(header: str, body: bytes) -> Iterator[tuple[_Element, bytes]]:
    """The vertices, then the faces in groups of like polygons: trimesh takes no binary file that mixes them."""
    is_text = re.search(r"format\s+ascii", header) is not None
    lines, start = [line for line in body.splitlines() if line.strip()] if is_text else [], 0
    for element in _elements(header):
        name, count, properties = element
        if is_text:
            by_length = defaultdict(list)
            for line in lines[start : (start := start + count)]:
                by_length[len(line.split())].append(line + b"\n")
            groups = list(by_length.values())
        else:
            groups, start = _binary_records(body, start, element, "big" if "big_endian" in header else "little")
        if start > len(lines or body) or (lines and count and not _is_whole(lines[start - 1], properties)):
            raise Mistake(CUT_SHORT)
        for records in groups if name in ("vertex", "face") and count else ():
            yield (name, len(records) if name == "face" else count, properties), b"".join(records)


def _columns(form: str, element: _Element, data: bytes) -> dict[str, Array]:
    """Each property, as (count, values). Under a name that trimesh does not know, it leaves them as they are."""
    _, count, properties = element
    lines = ["ply", form, f"element raw {count}", *(f"property {' '.join(words)}" for words in properties)]
    file = io.BytesIO("\n".join([*lines, "end_header\n"]).encode() + data)
    raw = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]["raw"]["data"]
    stored = {words[-1]: raw[words[-1]] for words in properties}
    return {
        name: (values["f1"] if values.dtype.names else values).reshape(count, -1) for name, values in stored.items()
    }


def _joined(columns: dict[str, Array], names: Any) -> Array | None:
    return np.hstack([columns[name] for name in names]) if columns.keys() >= set(names) else None


def _colors(columns: dict[str, Array]) -> Array | None:
    if (stored := _joined(columns, _RGB)) is None:
        return None
    full = 65535 if stored.dtype == np.uint16 else 255 if stored.dtype.kind in "iu" or stored.max() > 2 else 1
    return srgb_decode((stored / full).astype(np.float32))


def _faces(columns: dict[str, Array], vertices: Part) -> dict[str, Array]:
    """The triangles of one group, and what it says of their corners."""
    polygons = columns["vertex_index" if "vertex_index" in columns else "vertex_indices"].astype(np.int64)
    replace(vertices, faces=polygons)  # checks the indices
    check_triangles(len(polygons) * (polygons.shape[1] - 2))
    corners = triangulated(vertices.positions[polygons]).ravel() if polygons.shape[1] > 2 else np.zeros(0, int)
    found = {"faces": polygons.ravel()[corners].reshape(-1, 3)}
    if "texcoord" in columns:
        found["uvs"] = columns["texcoord"].reshape(-1, 2)[corners]
    if "texnumber" in columns:
        found["textures"] = columns["texnumber"][corners[::3] // polygons.shape[1], 0]
    if (colors := _colors(columns)) is not None:
        found["colors"] = colors[corners // polygons.shape[1]]
    return found


def _textured(part: Part, uvs: Array, numbers: Array | None, names: list[str], resources: Resources) -> Iterator[Part]:
    """One part for each texture. A scan's vertex colours only repeat its texture, and are dropped."""
    part = replace(part, uvs=(uvs * (1, -1) + (0, 1),), colors=None)
    for number in (0,) if numbers is None else np.unique(numbers):
        maps = (("color", TextureMap(Bitmap(resources.image_file(names[number])))),)
        faces = part.faces if numbers is None else part.faces[numbers == number]
        yield replace(part, faces=faces, material=replace(WHITE, maps=maps))


def _parts(header: str, body: bytes, resources: Resources) -> list[Part]:
    form, groups = re.findall(r"format\s+\w+", header)[0], list(_groups(header, body))
    (stored,) = (_columns(form, *group) for group in groups if group[0][0] == "vertex")
    positions, normals = np.hstack([stored[name] for name in "xyz"]), _joined(stored, ("nx", "ny", "nz"))
    uvs = next((each for names in _UV_NAMES if (each := _joined(stored, names)) is not None), None)
    part = Part(positions, np.zeros((0, 3), int), MeshMaterial(), normals, (uvs,), _colors(stored))
    each_group = [_faces(_columns(form, *group), part) for group in groups if group[0][0] == "face"]
    faces = {key: np.concatenate([group[key] for group in each_group]) for key in each_group[0]}
    part = (smoothed if normals is None else unshared)(replace(part, faces=faces["faces"]))
    uvs, colors = faces.get("uvs", part.uvs[0]), faces.get("colors") if part.colors is None else part.colors
    if uvs is not None and (names := _TEXTURE_FILE.findall(header)):
        return list(_textured(part, uvs, faces.get("textures"), names, resources))
    return [part if colors is None else replace(part, colors=colors, material=WHITE)]


def read(data: bytes, resources: Resources) -> Contents:
    if not (found := _HEADER.match(data)):
        raise Mistake("it is cut short, or is not PLY")
    header = found[0].decode("utf-8-sig", "surrogateescape")
    counts = {name: count for name, count, _ in _elements(header)}
    check_triangles(counts.get("face", 0))
    if not counts.get("face"):
        resources.loading.leave_out("points and lines")
        return Contents([])
    # Of Blender's exporters, only this one leaves z up.
    return Contents(_parts(header, data[found.end() :], resources), up_axis="z" if "Blender" in header else "y")
