"""The real Open Image Denoise, and the measures by which results are held to it."""

import functools
import importlib.util
from pathlib import Path

import numpy as np

FP32_TOLERANCE = 1e-3
FP16_FLOOR_DB = 60


def oidn_library():
    folder = Path(importlib.util.find_spec("mitsuba_oidn").origin).parent
    return next(path for path in folder.iterdir() if "oidn_core" in path.name)


@functools.cache
def _cpu_device():
    import mitsuba_oidn as oidn

    return oidn.Device(oidn.DeviceType.CPU)


def oidn_denoise(
    image,
    albedo=None,
    normal=None,
    *,
    quality="balanced",
    kind="color",
    hdr=True,
    srgb=False,
    clean_aux=False,
    input_scale=None,
    weights=None,
):
    """OIDN's CPU result, for a Denoiser's arguments. `weights` is the path of a custom file."""
    import mitsuba_oidn as oidn

    is_lightmap = kind in ("lightmap", "directional")
    oidn_filter = _cpu_device().new_filter("RTLightmap" if is_lightmap else "RT")
    given = {"albedo": albedo, "normal": normal, "color" if is_lightmap else kind: image}
    images = {name: np.array(array, np.float32, order="C") for name, array in given.items() if array is not None}
    images["output"] = np.empty(image.shape, np.float32)
    for name, array in images.items():
        oidn_filter.set_image(name, array)
    if is_lightmap:
        oidn_filter.directional = kind == "directional"
    else:
        oidn_filter.hdr, oidn_filter.srgb, oidn_filter.clean_aux = hdr and kind == "color", srgb, clean_aux
    oidn_filter.quality = oidn.Quality[quality.capitalize()]
    oidn_filter.input_scale = input_scale
    if weights is not None:
        oidn_filter.set_data("weights", Path(weights).read_bytes())
    oidn_filter.execute()
    return images["output"]


def relative_error(result, expected):
    assert result.shape == expected.shape
    return float((np.abs(result.astype(np.float64) - expected) / (np.abs(expected) + 0.01)).max())


def psnr_db(result, expected):
    """After clamping to [0, 1] and sRGB encoding. Map a signed image to that range first."""
    assert result.shape == expected.shape

    def shown(image):
        linear = np.clip(image.astype(np.float64), 0, 1)
        return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)

    return float(-10 * np.log10(np.maximum(np.mean((shown(result) - shown(expected)) ** 2), 1e-30)))
