"""The table of materials that tracer_mesh_surfaces.glsl reads, and how much light a rough surface reflects."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..mesh_files.contents import MAPS, WRAPS, Array, MeshMaterial, TextureMap
from .atlas import Atlas

_CLEAR_ROUGHNESS = 0.1
_BRIGHTEST = 1e12
_COSINES, _ROUGHNESSES, _STRATA = 32, 16, 24


def clarity(material: MeshMaterial) -> float:
    """The share of it that is smooth glass, the same all over. Such a sheet needs no bounce to cross."""
    is_even = not {"finish", "transmission"} & dict(material.maps).keys() and not any(material.emission)
    share = np.clip(material.transmission, 0, 1) * (1 - np.clip(material.metallic, 0, 1))
    return float(share) if is_even and material.roughness < _CLEAR_ROUGHNESS else 0.0


def lets_rays_pass(material: MeshMaterial) -> bool:
    return material.cutoff != 0 or clarity(material) > 0


def _map_rows(texture: TextureMap | None, atlas: Atlas) -> list[tuple[float, ...]]:
    if texture is None:
        return [(0, 0, 0, 0)] * 3
    flags = texture.uv_set | texture.is_nearest << 1
    across, down = map(WRAPS.index, texture.wraps)
    return [atlas.places[texture.bitmap], (*texture.transform[:3], flags), (*texture.transform[3:], across | down << 2)]


def _rows(material: MeshMaterial, atlas: Atlas, unit: float) -> list[tuple[float, ...]]:
    ior = min(material.ior, 10) if material.ior >= 1 else 10  # glTF's 0 is infinity
    metallic, roughness, transmission, specular, *color = np.clip(
        [
            material.metallic,
            material.roughness,
            material.transmission,
            material.specular,
            *material.color,
            material.alpha,
        ],
        0,
        1,
    )
    head_on = np.clip(((ior - 1) / (ior + 1)) ** 2 * material.specular_tint, 0, 1) * specular
    return [
        tuple(color),
        (-1 if material.cutoff is None else max(material.cutoff, 0), clarity(material), bool(material.is_solid), ior),
        (*np.clip(material.emission, 0, _BRIGHTEST), material.is_double_sided),
        (metallic, roughness, transmission, material.normal_scale),
        (*np.clip(np.multiply(material.absorption, unit), 0, _BRIGHTEST), 0),
        (head_on, specular, 0, 0),
        *(row for name in MAPS for row in _map_rows(dict(material.maps).get(name), atlas)),
    ]


def material_table(materials: Sequence[MeshMaterial], atlas: Atlas, unit: float) -> Array:
    return np.array([_rows(material, atlas, unit) for material in materials], np.float32)


@cache
def reflectance_table() -> Array:
    """By roughness, and by the root of the cosine: GGX reflects head_on * [0] + grazing * [1] of the light.

    With it, a coat passes on just what it does not reflect, and a rough metal gets back what its facets shadow.
    """
    alpha = np.maximum(np.linspace(0, 1, _ROUGHNESSES) ** 2, 1e-3)[:, None, None, None]
    cosine = np.maximum(np.linspace(0, 1, _COSINES) ** 2, 1e-4)[:, None, None]
    strata, sine = (np.arange(_STRATA) + 0.5) / _STRATA, np.sqrt(1 - cosine**2)
    # Visible normals, drawn as in tracer_materials.glsl. Squaring puts more of them in the long tail.
    view_x, view_z = (each / np.hypot(sine * alpha, cosine) for each in (sine * alpha, cosine))
    z, weights = strata[:, None] ** 2 * (1 + view_z) - view_z, 2 * strata[:, None]
    ring = np.sqrt(1 - z * z)
    x, y, z = alpha * (view_x + ring * np.cos(np.pi * strata)), alpha * ring * np.sin(np.pi * strata), z + view_z
    length = np.sqrt(x * x + y * y + z * z)
    facing = (x * sine + z * cosine) / length
    up = np.maximum(2 * facing * z / length - cosine, 0)
    unmasked = 2 * up / (up + np.sqrt(up * up + alpha**2 * (1 - up * up))) * weights
    rim = (1 - facing) ** 5
    return np.stack([(unmasked * share).mean(axis=(2, 3)) for share in (1 - rim, rim)], axis=-1).astype(np.float32)
