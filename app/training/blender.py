"""Renders scenes with Cycles. It runs as a script in a Python that has `bpy`, whose NumPy is too old for grainless.

Each line of standard input names a folder with settings.json and arrays.npz. It writes 0.exr, 1.exr... there, one for
each count in the settings' `pass_samples`, and then prints DONE.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

DONE = "grainless: rendered"


def _node(tree: Any, kind: str, inputs: dict[Any, Any], **properties: Any) -> Any:
    """Returns the node's first output. An input is a value or another node's output."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in properties.items():
        setattr(node, name, value)
    for name, value in inputs.items():
        if hasattr(value, "is_output"):
            tree.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node.outputs[0] if node.outputs else None


def _image(bpy: Any, pixels: Any) -> Any:
    rgba = np.ones((*pixels.shape[:2], 4), np.float32)
    rgba[..., :3] = np.atleast_3d(pixels)
    image = bpy.data.images.new("image", pixels.shape[1], pixels.shape[0], float_buffer=True)
    image.pixels.foreach_set(rgba.ravel())
    return image


def _shader(bpy: Any, tree: Any, material: dict[str, Any], arrays: Any) -> Any:
    """A lamp has an `emission`. Without a `roughness` a surface is matt. `texture` and `bump` name arrays."""
    if "emission" in material:
        return _node(tree, "Emission", {"Color": (*material["emission"], 1)})

    def mapped(name: str) -> Any:
        uv = _node(tree, "VectorMath", {0: _node(tree, "UVMap", {}), "Scale": material["repeats"]}, operation="SCALE")
        return _node(tree, "TexImage", {"Vector": uv}, image=_image(bpy, arrays[material[name]]))

    if "texture" in material:
        color = mapped("texture")
    else:
        tint = _node(tree, "Attribute", {}, attribute_name="tint")
        color = _node(tree, "VectorMath", {0: tint, 1: material["color"]}, operation="MULTIPLY")
    bump = {}
    if "bump" in material:
        bump["Normal"] = _node(tree, "Bump", {"Height": mapped("bump"), "Distance": material["depth"]})
    if "roughness" not in material:
        return _node(tree, "BsdfDiffuse", {"Color": color, **bump})
    finish = {"Metallic": material.get("metallic", 0), "Transmission Weight": material.get("transmission", 0)}
    return _node(tree, "BsdfPrincipled", {"Base Color": color, "Roughness": material["roughness"], **finish, **bump})


def _link(bpy: Any, data: Any, place: dict[str, Any] | None = None) -> Any:
    from mathutils import Vector

    thing = bpy.data.objects.new("thing", data)
    bpy.context.scene.collection.objects.link(thing)
    if place:
        thing.location = place["position"]
        thing.rotation_euler = Vector(place["direction"]).to_track_quat("-Z", "Y").to_euler()
    return thing


def _add_mesh(bpy: Any, materials: list[dict[str, Any]], arrays: Any) -> None:
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(arrays["points"].tolist(), [], arrays["quads"].tolist())
    for description in materials:
        material = bpy.data.materials.new("material")
        material.node_tree.nodes.clear()
        _node(material.node_tree, "OutputMaterial", {"Surface": _shader(bpy, material.node_tree, description, arrays)})
        mesh.materials.append(material)
    mesh.polygons.foreach_set("material_index", arrays["material"])
    mesh.polygons.foreach_set("use_smooth", arrays["is_smooth"])
    mesh.uv_layers.new().data.foreach_set("uv", arrays["uv"].ravel())
    mesh.attributes.new("tint", "FLOAT_VECTOR", "FACE").data.foreach_set("vector", arrays["tint"].ravel())
    _link(bpy, mesh)


def _build(bpy: Any, settings: dict[str, Any], arrays: Any) -> None:
    data, scene = bpy.data, bpy.context.scene
    kinds = (data.objects, data.meshes, data.materials, data.lights, data.cameras, data.worlds, data.images)
    data.batch_remove([block for kind in kinds for block in kind])
    _add_mesh(bpy, settings["materials"], arrays)
    for description in settings["lights"]:
        light = data.lights.new("light", description["kind"])
        light.color, light.energy = description["color"], description["power"]
        setattr(light, {"SUN": "angle", "AREA": "size"}.get(light.type, "shadow_soft_size"), description["size"])
        _link(bpy, light, description)
    scene.world = data.worlds.new("world")
    tree = scene.world.node_tree
    tree.nodes.clear()
    if arrays["sky"].any():
        sky = _node(tree, "TexEnvironment", {}, image=_image(bpy, arrays["sky"]), interpolation="Cubic")
        _node(tree, "OutputWorld", {"Surface": _node(tree, "Background", {"Color": sky})})
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 64
    view, camera = settings["camera"], data.cameras.new("camera")
    camera.angle, camera.dof.use_dof = view["field_of_view"], bool(view["f_stop"])
    camera.dof.focus_distance, camera.dof.aperture_fstop = view["focus"], view["f_stop"]
    scene.camera = _link(bpy, camera, view)


def _render(bpy: Any, settings: dict[str, Any], folder: Path) -> None:
    scene = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine, render.use_persistent_data, render.use_compositing = "CYCLES", True, False
    render.threads_mode, render.threads = "FIXED", 1
    render.resolution_x = render.resolution_y = settings["size_px"]
    render.image_settings.media_type, render.image_settings.exr_codec = "MULTI_LAYER_IMAGE", "NONE"
    render.image_settings.use_exr_interleave = True
    scene.view_layers[0].cycles.denoising_store_passes = True
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    cycles.max_bounces, cycles.sample_clamp_indirect = settings["bounces"], settings["clamp"]
    cycles.filter_width, cycles.use_light_tree = settings["filter_px"], settings["light_tree"]
    cycles.sampling_pattern = settings["sampling"]
    for index, samples in enumerate(settings["pass_samples"]):
        cycles.samples, cycles.seed, render.filepath = samples, settings["seed"] + index, str(folder / f"{index}.exr")
        bpy.ops.render.render(write_still=True)


def main() -> None:
    import bpy

    for line in sys.stdin:
        folder = Path(json.loads(line))
        settings = json.loads((folder / "settings.json").read_text())
        with np.load(folder / "arrays.npz") as arrays:
            _build(bpy, settings, arrays)
        _render(bpy, settings, folder)
        print(DONE, flush=True)


if __name__ == "__main__":
    main()
