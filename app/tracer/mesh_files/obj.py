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

_LISTS = ("v", "vt", "vn")  # in the order of a corner's indices
_RUN = re.compile(r"^(v[tn]?|f) .*(?:\n\1 .*){0,9999}|^\S.*", re.MULTILINE)  # lines of one kind, or any other line
_UNSUPPORTED = {
    "l": "points and lines",
    "p": "points and lines",
    "curv": "free-form shapes",
    "surf": "free-form shapes",
}
_ZERO_INDEX = re.compile(r"0(?<=[ /]0)(?!\d)")


class _Form(NamedTuple):
    material: str | None
    is_smooth: bool
    sides: int
    slashes: int
    double_slashes: int


@dataclass
class _Lines:
    """They are kept in runs, since a string for each would take most of the time and the memory."""

    lists: dict[str, list[str]] = field(default_factory=lambda: {key: [] for key in _LISTS})
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_LISTS, 0))
    faces: dict[_Form, list[str]] = field(default_factory=lambda: defaultdict(list))
    libraries: list[str] = field(default_factory=list)
    triangles: int = 0
    has_colors: bool = False

    def add_values(self, key: str, run: str) -> None:
        count, fewest = run.count("\n") + 1, 1 if key == "vt" else 3
        if run.count(" ") != count * max(fewest, 2):
            rows = [line.split() for line in run.split("\n")]
            if short := [row for row in rows if len(row) <= fewest]:
                raise Mistake(f"the line {' '.join(short[0])!r} is cut short")
            self.has_colors |= any(len(row) > 6 for row in rows)
            run = "\n".join(
                " ".join([*row, "0"][:3] if key == "vt" else row[: 7 if len(row) > 6 else 4]) for row in rows
            )
        self.lists[key].append(run)
        self.counts[key] += count

    def add_faces(self, run: str, material: str | None, is_smooth: bool) -> None:
        faces, groups = (
            f"{run}\n".replace("// ", " ").replace("/ ", " ").replace("//\n", "\n").replace("/\n", "\n"),
            defaultdict(list),
        )
        if "-" in run:
            faces = re.sub(r" \S+", self._counted_forward, faces)
        if _ZERO_INDEX.search(faces):
            raise Mistake("a face has a bad index: they start at 1, and count back no further than the first")
        for face in faces[:-1].split("\n"):
            groups[face.count(" "), face.count("/"), face.count("//")].append(face)
        for (sides, slashes, double_slashes), group in groups.items():
            if sides < 3 or slashes % sides:
                raise Mistake(f"the line {group[0][:60]!r} is cut short")
            self.faces[_Form(material, is_smooth, sides, slashes, double_slashes)].append("\n".join(group))
            self.triangles += (sides - 2) * len(group)
        check_triangles(self.triangles)

    def _counted_forward(self, corner: re.Match[str]) -> str:
        pairs = zip(corner[0][1:].split("/"), self.counts.values(), strict=False)
        return " " + "/".join(str(max(count + 1 + int(word), 0)) if "-" in word else word for word, count in pairs)


def _text(data: bytes, name: str) -> str:
    if b"\0" in data[:4096]:
        raise Mistake(f"{name} is not text; save it as UTF-8")
    text = data.decode("utf-8-sig", "surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", " ").replace("\t", " ")


def _tidied(run: str) -> str:
    """With no comments, and single spaces."""
    if "#" in run or "  " in run or " \n" in run or run.endswith(" "):
        return "\n".join(" ".join(line.partition("#")[0].split()) for line in run.split("\n"))
    return run


def _sorted_lines(text: str, resources: Resources) -> _Lines:
    lines, material, is_smooth = _Lines(), None, False
    for found in _RUN.finditer(re.sub(r"\n +", "\n", text.lstrip())):
        key, _, rest = found[0].partition(" ")
        if key in _LISTS:
            lines.add_values(key, _tidied(found[0]))
        elif key == "f":
            lines.add_faces(_tidied(found[0]), material, is_smooth)
        elif key == "usemtl":
            material = rest.strip()
        elif key == "mtllib":
            lines.libraries.append(rest.strip())
        elif key == "s":
            is_smooth = _tidied(rest) not in ("0", "off")
        elif key in _UNSUPPORTED:
            resources.loading.leave_out(_UNSUPPORTED[key])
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
    vertices = "\n".join(lines.lists["v"])
    if lines.has_colors:
        vertices = re.sub(r"^v \S+ \S+ \S+$", r"\g<0> 1 1 1", vertices, flags=re.MULTILINE)
    groups = (each for index, runs in enumerate(lines.faces.values()) for each in (f"usemtl {index}", *runs))
    file = io.BytesIO("\n".join(["mtllib forms", vertices, *lines.lists["vt"], *lines.lists["vn"], *groups]).encode())
    library: Any = {"forms": "".join(f"newmtl {index}\n" for index in range(len(lines.faces)))}
    try:
        loaded = load_obj(file, library)["geometry"]
    except IndexError:
        raise Mistake(f"a face has a bad index: there are {lines.counts['v']} vertices") from None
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
    parts = [_part(mesh, form, materials.get(form.material or "")) for mesh, form in pairs]
    if sum(part.triangles for part in parts) != lines.triangles:  # NumPy 1 stops at a word that is no number
        raise Mistake("it is damaged: a face has an index that is no number")
    return Contents(parts)
