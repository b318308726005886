"""Reads OBJ.

trimesh misreads tabs, comments at the end of a line, indices that count back, and faces of mixed forms. So it is given
a tidied copy, in which each group of like faces has a material of its own.
"""

import io
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from trimesh.exchange.obj import load_obj

from ....gpu.transfer import srgb_decode
from ..tables import Mistake
from . import mtl
from .contents import WHITE, Contents, MeshMaterial, Part, check_triangles
from .polygons import smoothed, triangulated
from .resources import Resources

_LISTS = {"v": 3, "vt": 1, "vn": 3}  # in the order of a corner's indices, with the fewest numbers on a line
_UNSUPPORTED = {
    "l": "points and lines",
    "p": "points and lines",
    "curv": "free-form shapes",
    "surf": "free-form shapes",
}
_ZERO_INDEX = re.compile(r"[ /]0(?!\d)")


class _Form(NamedTuple):
    material: str | None
    is_smooth: bool
    sides: int
    slashes: int
    double_slashes: int


@dataclass
class _Lines:
    lists: dict[str, list[str]] = field(default_factory=lambda: {key: [] for key in _LISTS})
    faces: dict[_Form, list[str]] = field(default_factory=lambda: defaultdict(list))
    libraries: list[str] = field(default_factory=list)


def _text(data: bytes, name: str) -> str:
    if b"\0" in data[:4096]:
        raise Mistake(f"{name} is not text; save it as UTF-8")
    return data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", " ")


def _counted_forward(corner: str, lines: _Lines) -> str:
    pairs = zip(corner.split("/"), lines.lists.values(), strict=False)
    return "/".join(str(max(len(values) + 1 + int(word), 0)) if "-" in word else word for word, values in pairs)


def _sorted_lines(text: str, resources: Resources) -> _Lines:
    lines, material, is_smooth, triangles = _Lines(), None, False, 0
    for number, line in enumerate(io.StringIO(text), 1):
        key, *words = line.partition("#")[0].split() or [""]
        if key in _LISTS:
            if len(words) < _LISTS[key]:
                raise Mistake(f"line {number} is cut short")
            lines.lists[key].append(" ".join([*words, "0"][:2] if key == "vt" else words))
        elif key == "f":
            face = " ".join([_counted_forward(word, lines) for word in words] if "-" in line else words)
            face, sides = f"{face} ".replace("// ", " ").replace("/ ", " ")[:-1], len(words)
            if sides < 3 or (slashes := face.count("/")) % sides:
                raise Mistake(f"line {number} is cut short")
            lines.faces[_Form(material, is_smooth, sides, slashes, face.count("//"))].append(face)
            check_triangles(triangles := triangles + sides - 2)
        elif key == "usemtl":
            material = line.strip()[len(key) :].strip()
        elif key == "mtllib":
            lines.libraries.append(line.strip()[len(key) :].strip())
        elif key == "s":
            is_smooth = words not in (["0"], ["off"])
        elif key in _UNSUPPORTED:
            resources.unsupported(_UNSUPPORTED[key])
    return lines


def _definitions(libraries: list[str], resources: Resources) -> dict[str, mtl.Definition]:
    """An OBJ often travels without its materials, and is then grey."""
    found: dict[str, mtl.Definition] = {}
    for line in libraries:
        for name in re.split(r"(?<=\.mtl)\s+", line.replace('"', ""), flags=re.IGNORECASE):
            path = resources.find(name)
            resources.loading.watch(path)
            if path.exists():
                found |= mtl.definitions(_text(resources.read(path, name), name), path, resources)
            else:
                resources.loading.leave_out(f"the materials of {name}, which is missing")
    return found


def _meshes(lines: _Lines) -> list[dict[str, Any]]:
    """trimesh's, one for each form."""
    vertices = lines.lists["v"]
    if any(line.count(" ") >= 5 for line in vertices):  # some have colours
        vertices = [line if line.count(" ") >= 5 else " ".join([*line.split()[:3], "1 1 1"]) for line in vertices]
    blocks = [f"\n{key} ".join(["", *values]) for key, values in (lines.lists | {"v": vertices}).items()]
    groups = [f"\nusemtl {index}" + "\nf ".join(["", *faces]) for index, faces in enumerate(lines.faces.values())]
    if any(map(_ZERO_INDEX.search, (group.split("\n", 2)[2] for group in groups))):
        raise Mistake("a face has a bad index: they start at 1, and count back no further than the first")
    library: Any = {"forms": "".join(f"newmtl {index}\n" for index in range(len(groups)))}
    try:
        loaded = load_obj(io.StringIO("".join(["mtllib forms", *blocks, *groups])), library)["geometry"]
    except IndexError:
        raise Mistake(f"a face has a bad index: there are {len(vertices)} vertices") from None
    return sorted(loaded.values(), key=lambda mesh: int(mesh["visual"].material.name))


def _part(mesh: dict[str, Any], form: _Form, material: MeshMaterial | None) -> Part:
    positions, polygons, uvs = mesh["vertices"], mesh["faces"], mesh["visual"].uv
    normals, colors = mesh.get("vertex_normals"), mesh.get("vertex_colors")
    has_uvs, has_normals = form.slashes > 0 and not form.double_slashes, form.slashes == 2 * form.sides
    # Some programs number the coordinates and write none, which harms only a texture.
    if (has_uvs and uvs is None and material and material.maps) or (has_normals and normals is None):
        raise Mistake("a face has a bad index, of a normal or of texture coordinates")
    part = Part(
        positions,
        polygons.ravel()[triangulated(positions[polygons])].reshape(-1, 3),
        material or (MeshMaterial() if colors is None else WHITE),
        normals,
        (None if uvs is None else uvs * (1, -1) + (0, 1),),
    )
    if colors is not None:
        part = replace(part, colors=srgb_decode(np.float32(1 / 255 if colors.max() > 2 else 1) * colors))
    return smoothed(part) if form.is_smooth and normals is None else part


def read(data: bytes, resources: Resources) -> Contents:
    lines = _sorted_lines(_text(data, "it"), resources)
    if not lines.faces:
        return Contents([])
    if not lines.lists["v"]:
        raise Mistake("it has faces but no vertices")
    definitions = _definitions(lines.libraries, resources)
    materials = {name: definitions[name].material() for name in definitions.keys() & {form[0] for form in lines.faces}}
    pairs = zip(_meshes(lines), lines.faces, strict=True)
    return Contents([_part(mesh, form, materials.get(form.material or "")) for mesh, form in pairs])
