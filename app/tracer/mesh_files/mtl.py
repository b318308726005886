"""Reads an OBJ's materials, with the keys that Blender adds for its own."""

import math
import re
from pathlib import Path

from ...camera import Vector
from ..tables import Mistake
from .contents import Bitmap, EncodedImage, MeshMaterial, TextureMap
from .resources import Resources

_OPTION = re.compile(r"-([ost]|mm)((?:\s+[-+.\deE]+(?=\s)){1,3})\s+|-([a-z]+)\s+(\S+)\s+")
_REFRACTING = (6, 7)  # values of illum
_GREEN, _BLUE, _ALPHA = 1, 2, 3


def _options(text: str) -> tuple[dict[str, list[str]], str]:
    """What comes before a map's file name, and that name."""
    options = {}
    while found := _OPTION.match(text):
        options[found[1] or found[3]], text = (found[2] or found[4]).split(), text[found.end() :]
    return options, text.strip('"')


class Definition:
    """The lines of one material."""

    def __init__(self, resources: Resources, path: Path, *, is_from_blender: bool) -> None:
        self.values: dict[str, str] = {}
        self._resources, self._path, self._is_from_blender = resources, path, is_from_blender

    def _vector(self, key: str, default: float) -> Vector:
        try:
            values = [float(word) for word in self.values.get(key, str(default)).partition("#")[0].split()]
        except ValueError:
            values = []
        if not values or not all(map(math.isfinite, values)):
            raise Mistake(f"in {self._path.name}, {key} must be numbers, not {self.values[key][:60]!r}")
        red, green, blue = (values * 3)[:3]
        return red, green, blue

    def _number(self, key: str, default: float) -> float:
        return self._vector(key, default)[0]

    def _image(self, key: str) -> EncodedImage:
        return self._resources.image_file(_options(self.values[key])[1], self._path.parent)

    def _map(self, whole: str, channels: dict[int, str]) -> TextureMap | None:
        if not (keys := [key for key in (whole, *channels.values()) if key in self.values]):
            return None
        bitmap = Bitmap(
            self._image(whole) if whole in keys else None,
            tuple((channel, self._image(key)) for channel, key in channels.items() if key in keys),
        )
        options = _options(self.values[keys[0]])[0]
        x, y = map(float, [*options.get("o", []), "0", "0"][:2])
        width, height = map(float, [*options.get("s", []), "1", "1"][:2])
        wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
        # The file's v runs up.
        return TextureMap(bitmap, (width, 0, x, 0, height, 1 - height - y), wraps=(wrap, wrap))

    def material(self) -> MeshMaterial:
        values = self.values
        # Blender writes its normal map under the key that others use for heights.
        normal = "map_bump" if self._is_from_blender and "norm" not in values else "norm"
        if values.keys() & {"bump", "map_bump", "disp"} - {normal}:
            self._resources.loading.leave_out("height maps")
        maps = {
            "color": self._map("map_kd", {_ALPHA: "map_d"}),
            "finish": self._map(
                "", {_GREEN: "map_pr" if "map_pr" in values else "map_ns" * self._is_from_blender, _BLUE: "map_pm"}
            ),
            "normal": self._map(normal, {}),
            "emission": self._map("map_ke", {}),
        }
        exponent, illum = max(self._number("ns", 250), 0), self._number("illum", 2)
        color, shine = self._vector("kd", 0.8), self._vector("ks", 0.5)
        alpha = self._number("d", 1 - self._number("tr", 0))
        if self._is_from_blender:
            roughness, tint = 1 - math.sqrt(min(exponent / 1000, 1)), 2 * max(shine)
            metallic = self._number("ka", 0) * (illum in (3, 6))
            transmission = self._number("tf", 0)
        else:
            roughness, tint = (2 / (exponent + 2)) ** 0.25, 1.0
            metallic, transmission = float(illum in (3, 5) and max(shine) > max(color)), float(illum in _REFRACTING)
            color, alpha = ((1.0, 1.0, 1.0), 1.0) if transmission else (shine if metallic else color, alpha)
        finish = {channel for channel, _ in maps["finish"].bitmap.channels} if maps["finish"] else set()
        emission = self._vector("ke", 0)
        return MeshMaterial(
            color=(1.0, 1.0, 1.0) if "map_kd" in values else color,
            alpha=alpha,
            cutoff=None if alpha < 1 or "map_d" in values else 0.0,
            metallic=1.0 if _BLUE in finish else self._number("pm", metallic),
            roughness=1.0 if _GREEN in finish else self._number("pr", roughness),
            specular=float(illum >= 2 and max(shine) > 0),
            specular_tint=tint,
            ior=ior if (ior := self._number("ni", 1.5)) > 1 else 1.5,
            transmission=transmission,
            emission=(1.0, 1.0, 1.0) if "map_ke" in values and not any(emission) else emission,
            normal_scale=float(_options(values.get(normal, ""))[0].get("bm", ["1"])[0]),
            maps=tuple((name, found) for name, found in maps.items() if found),
        )


def definitions(text: str, path: Path, resources: Resources) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    values: dict[str, str] = {}
    for key, rest in re.findall(r"^[ \t]*(\w+)[ \t]+(.*\S)", text, re.MULTILINE):
        if key.lower() == "newmtl":
            found[rest] = Definition(resources, path, is_from_blender=text.startswith("# Blender"))
            values = found[rest].values
        else:
            values[key.lower()] = rest
    return found
