"""glTF's materials, and the extensions of them that the tracer has."""

import math

import numpy as np

from .contents import Bitmap, MeshMaterial, TextureMap
from .gltf_document import Document, Json, extension, numbers

EXTENSIONS = (
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_volume",
    "KHR_texture_transform",
)
_WRAPS = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_WHITE = (1.0, 1.0, 1.0)


def _map(document: Document, use: Json) -> TextureMap | None:
    texture, moved = document.item("textures", use["index"]), extension(use, "KHR_texture_transform")
    source = texture.get("source", extension(texture, "EXT_texture_webp").get("source"))
    if source is None:  # it is only in a format whose extension has been named
        return None
    sampler = document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
    (x, y), (width, height) = numbers(moved, "offset", (0, 0)), numbers(moved, "scale", (1, 1))
    cosine, sine = (function(numbers(moved, "rotation", 0)) for function in (math.cos, math.sin))
    if (uv_set := moved.get("texCoord", use.get("texCoord", 0))) not in (0, 1):
        document.resources.loading.leave_out("a third set of texture coordinates")
        return None
    return TextureMap(
        Bitmap(document.image(source)),
        (width * cosine, height * sine, x, -width * sine, height * cosine, y),
        int(uv_set),
        (_WRAPS.get(sampler.get("wrapS", 0), "repeat"), _WRAPS.get(sampler.get("wrapT", 0), "repeat")),
        sampler.get("magFilter") == _NEAREST,
    )


def _from_glossiness(older: Json) -> Json:
    """Only its diffuse colour and its gloss."""
    return {
        "baseColorFactor": older.get("diffuseFactor", (1, 1, 1, 1)),
        "baseColorTexture": older.get("diffuseTexture"),
        "metallicFactor": 0,
        "roughnessFactor": 0.5 if "specularGlossinessTexture" in older else 1 - numbers(older, "glossinessFactor", 1),
    }


def read_material(document: Document, index: int | None) -> MeshMaterial:
    if index is None:
        # glTF's own default is a rough white metal, which nobody means.
        return MeshMaterial()
    material = document.item("materials", index)
    glass, volume, specular = (
        extension(material, f"KHR_materials_{name}") for name in ("transmission", "volume", "specular")
    )
    main = material.get("pbrMetallicRoughness", {})
    if older := extension(material, "KHR_materials_pbrSpecularGlossiness"):
        main = main or _from_glossiness(older)
    if "specularTexture" in specular or "specularColorTexture" in specular:
        document.resources.loading.leave_out("specular textures")
    uses = {
        "color": main.get("baseColorTexture"),
        "finish": main.get("metallicRoughnessTexture"),
        "normal": material.get("normalTexture"),
        "emission": material.get("emissiveTexture"),
        "transmission": glass.get("transmissionTexture"),
    }
    red, green, blue, alpha = numbers(main, "baseColorFactor", (1, 1, 1, 1))
    strength = numbers(extension(material, "KHR_materials_emissive_strength"), "emissiveStrength", 1)
    remaining = np.clip(numbers(volume, "attenuationColor", _WHITE), 1e-6, 1)
    cutoffs = {"MASK": numbers(material, "alphaCutoff", 0.5), "BLEND": None}
    return MeshMaterial(
        color=(red, green, blue),
        alpha=alpha,
        cutoff=cutoffs.get(material.get("alphaMode", ""), 0.0),
        metallic=numbers(main, "metallicFactor", 1),
        roughness=numbers(main, "roughnessFactor", 1),
        specular=numbers(specular, "specularFactor", 1),
        specular_tint=max(numbers(specular, "specularColorFactor", _WHITE)),
        ior=numbers(extension(material, "KHR_materials_ior"), "ior", 1.5),
        transmission=numbers(glass, "transmissionFactor", 0),
        is_solid=numbers(volume, "thicknessFactor", 0) > 0 if volume else None,
        absorption=tuple(-np.log(remaining) / (numbers(volume, "attenuationDistance", 0) or math.inf)),
        emission=tuple(np.multiply(numbers(material, "emissiveFactor", (0, 0, 0)), strength)),
        is_double_sided=bool(material.get("doubleSided")),
        normal_scale=numbers(uses["normal"] or {}, "scale", 1),
        maps=tuple((name, found) for name, use in uses.items() if use and (found := _map(document, use))),
    )
