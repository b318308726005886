"""What a file's header says about its colours: their primaries, and the curve that its values are stored in."""

import functools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....gpu.transfer import Image, srgb_decode

_D65, _ACES_WHITE = (0.3127, 0.329), (0.32168, 0.33767)
_P3 = 0.68, 0.32, 0.265, 0.69, 0.15, 0.06
# x and y of red, green, blue and white, by their names in the Color Interop Forum's IDs.
_PRIMARIES = {
    "rec709": (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, *_D65),
    "rec2020": (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, *_D65),
    "p3d65": (*_P3, *_D65),
    "p3dci": (*_P3, 0.314, 0.351),
    "adobergb": (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65),
    "ap1": (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, *_ACES_WHITE),
    "ap0": (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, *_ACES_WHITE),
    "ciexyzd65": (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, *_D65),
}
_OTHER_NAMES = {"acescg": "ap1", "aces2065-1": "ap0"}
# Code points of ITU-T H.273.
_CICP_PRIMARIES = {1: "rec709", 2: "rec709", 9: "rec2020", 10: "ciexyzd65", 11: "p3dci", 12: "p3d65"}
_LINEAR, _SRGB, _PQ, _HLG = 8, 13, 16, 18
_LIKE_SRGB = (1, 2, 4, 6, _SRGB, 14, 15)  # the curves of ordinary displays
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_WHITE_NITS, _HLG_WHITE = 203, 0.75  # ITU-R BT.2408
_CURVE_STEPS = 16384
_SAME = 0.004  # profiles of sRGB differ among themselves by about this


@dataclass(frozen=True, eq=False)
class TableCurve:
    name: str
    stored: Image
    linear: Image

    def decode(self, stored: Image) -> Image:
        return np.interp(stored, self.stored, self.linear).astype(np.float32)

    def encode(self, linear: Image) -> Image:
        return np.interp(linear, self.linear, self.stored).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ColorTags:
    to_rec709: Image | None = None
    curve: TableCurve | None = None  # None: the file is linear, or sRGB
    problem: str = ""


def _to_xyz(chromaticities: Sequence[float]) -> Any:
    """Adapted to D65, except for XYZ itself, which has no white of its own."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    columns = np.array([x, y, 1 - x - y], np.float64)
    if np.allclose(columns[:, :3], np.eye(3), atol=1e-4):
        return np.eye(3)
    white, d65 = columns[:, 3] / y[3], np.array([*_D65, 1 - sum(_D65)]) / _D65[1]
    adapt = np.linalg.solve(_BRADFORD, _BRADFORD * ((_BRADFORD @ d65) / (_BRADFORD @ white))[:, None])
    return adapt @ (columns[:, :3] * np.linalg.solve(columns[:, :3], white))


def _from_xyz(to_xyz: Any) -> Image | None:
    matrix = np.linalg.solve(_to_xyz(_PRIMARIES["rec709"]), to_xyz)
    return None if np.allclose(matrix, np.eye(3), atol=_SAME) else matrix.astype(np.float32)


def _ramp() -> Image:
    return np.linspace(0, 1, _CURVE_STEPS, dtype=np.float32)


def _pq(stored: Any) -> Any:
    power = stored.astype(np.float64) ** (32 / 2523)
    nits = 10000 * (np.maximum(power - 3424 / 4096, 0) / (2413 / 128 - 2392 / 128 * power)) ** (16384 / 2610)
    return nits / _WHITE_NITS


def _hlg(stored: Any) -> Any:
    return np.where(stored <= 0.5, stored**2 / 3, (np.exp((stored - 0.55991073) / 0.17883277) + 0.28466892) / 12)


def _cineon() -> TableCurve:
    """Printing density: of 1023 codes, 95 is black and 685 white, and each is 0.002 on a film of gamma 0.6."""
    codes = 95 + (1023 - 95) * _ramp().astype(np.float64)
    light = 10 ** ((codes - 685) * 0.002 / 0.6)
    linear = (light - light[0]) / (1 - light[0])
    return TableCurve("Cineon log", (codes / 1023).astype(np.float32), linear.astype(np.float32))


def _from_cicp(primaries: int, transfer: int, is_full_range: bool) -> ColorTags:
    if primaries not in _CICP_PRIMARIES or transfer not in (_LINEAR, _PQ, _HLG, *_LIKE_SRGB):
        return ColorTags(problem=f"its cICP tag (primaries {primaries}, transfer {transfer}) is not known")
    ramp = _ramp()
    curves = {_PQ: ("PQ", _pq(ramp)), _HLG: ("HLG", _hlg(ramp) / _hlg(_HLG_WHITE)), _LINEAR: ("linear", ramp)}
    name, linear = curves.get(transfer, ("narrow-range sRGB", srgb_decode(ramp)))
    curve = TableCurve(name, ramp if is_full_range else np.asarray((16 + 219 * ramp) / 255, np.float32), linear)
    is_srgb = transfer in _LIKE_SRGB and is_full_range
    return ColorTags(_from_xyz(_to_xyz(_PRIMARIES[_CICP_PRIMARIES[primaries]])), None if is_srgb else curve)


@functools.lru_cache(8)
def _from_profile(profile: bytes) -> ColorTags:
    import PyOpenColorIO

    ocio: Any = PyOpenColorIO
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "profile.icc")).write_bytes(profile)
        transform = ocio.FileTransform(str(path), direction=ocio.TRANSFORM_DIR_INVERSE)
        try:
            processor = ocio.Config.CreateRaw().getProcessor(transform)
        except ocio.Exception:
            return ColorTags(problem="its ICC profile is not one of primaries and a curve")
    xyz = np.vstack([np.eye(3, dtype=np.float32), np.repeat(_ramp()[:, None], 3, axis=1)])
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_LOSSLESS).applyRGB(xyz)
    linear = np.maximum.accumulate(xyz[3:, 1] / xyz[-1, 1])
    is_srgb = np.allclose(linear, srgb_decode(_ramp()), atol=_SAME / 2)
    return ColorTags(_from_xyz(xyz[:3].T), None if is_srgb else TableCurve("ICC", _ramp(), linear))


def _from_chromaticities(chromaticities: Sequence[float]) -> ColorTags:
    try:
        with np.errstate(all="raise"):
            if np.isfinite(to_xyz := _to_xyz(chromaticities)).all():
                return ColorTags(_from_xyz(to_xyz))
    except (FloatingPointError, TypeError, ValueError):
        pass
    return ColorTags(problem="its chromaticities describe no colour space")


def color_tags(spec: Any, space: str, *, is_integer: bool) -> ColorTags:
    """`spec` is OpenImageIO's, and `space` the name that it gives the colour space. Floats are linear in any case."""
    if isinstance(cicp := spec.getattribute("CICP"), tuple) and len(cicp) == 4 and is_integer:
        return _from_cicp(cicp[0], cicp[1], bool(cicp[3]))
    if is_integer and spec.get_string_attribute("dpx:Transfer") in ("Printing density", "Logarithmic"):
        return ColorTags(curve=_cineon())
    if (profile := spec.getattribute("ICCProfile")) is not None:
        tags = _from_profile(np.asarray(profile, np.uint8).tobytes())
        return tags if is_integer else ColorTags(tags.to_rec709)
    words = space.replace(":", "_").split("_")
    named = next((name for word in words if (name := _OTHER_NAMES.get(word, word)) in _PRIMARIES), "rec709")
    if named == "rec709" and (chromaticities := spec.getattribute("chromaticities")):
        return _from_chromaticities(chromaticities)
    gamma = spec.get_float_attribute("oiio:Gamma", 1)
    # Writers tag sRGB as gamma 2.2.
    has_own_gamma = is_integer and 0.1 < gamma < 10 and min(abs(gamma - 1), abs(gamma - 2.2)) > 0.05
    curve = TableCurve(f"gamma {gamma:.2g}", _ramp(), _ramp() ** gamma) if has_own_gamma else None
    return ColorTags(None if named == "rec709" else _from_xyz(_to_xyz(_PRIMARIES[named])), curve)
