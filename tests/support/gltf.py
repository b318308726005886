"""Writes glTF files by hand, so that tests do not depend on the library that reads them."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
LOOKING_DOWN = [-(0.5**0.5), 0, 0, 0.5**0.5]


def png(texels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(texels, getattr(texels, "dtype", np.uint8))).save(file, "PNG")
    return file.getvalue()


def level_quad(half=1.0, y=0.0, cuts=1):
    """It faces up. u runs along x, and v along z."""
    v, u = np.mgrid[0 : 1 : (cuts + 1) * 1j, 0 : 1 : (cuts + 1) * 1j].reshape(2, -1)
    first = np.arange(len(u)).reshape(cuts + 1, -1)[:-1, :-1].reshape(-1, 1, 1)
    faces = (first + np.array([[0, cuts + 1, 1], [1, cuts + 1, cuts + 2]])).reshape(-1, 3)
    positions = np.column_stack([half * (2 * u - 1), y + 0 * u, half * (2 * v - 1)])
    return {"POSITION": positions, "TEXCOORD_0": np.column_stack([u, v]), "faces": faces}


def flipped(shape):
    return shape | {"faces": shape["faces"][:, ::-1]}


def ball(rings=24):
    grid = level_quad(cuts=rings)
    around, down = (grid["TEXCOORD_0"] * (2 * np.pi, np.pi)).T
    points = np.column_stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)]).round(9)
    return flipped(grid) | {"POSITION": points, "NORMAL": points}


def cube():
    points = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return {"POSITION": points, "faces": quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)}


def material(color=(1, 1, 1, 1), metallic=0, roughness=1, specular=0, pbr=(), extensions=(), **others):
    """Plain diffuse by default. `extensions` are named without KHR_materials_."""
    factors = {"baseColorFactor": list(color), "metallicFactor": metallic, "roughnessFactor": roughness}
    named = {"specular": {"specularFactor": specular}} | dict(extensions)
    extended = {f"KHR_materials_{name}": values for name, values in named.items()}
    return {"pbrMetallicRoughness": factors | dict(pbr), "extensions": extended, **others}


def glass(color=(1, 1, 1, 1), roughness=0, **extensions):
    return material(color, 0, roughness, 1, extensions={"transmission": {"transmissionFactor": 1}, **extensions})


def glow(radiance, **others):
    strength = {"emissive_strength": {"emissiveStrength": radiance}}
    return material((0, 0, 0, 1), emissiveFactor=[1, 1, 1], extensions=strength, **others)


class Gltf:
    def __init__(self):
        self.json, self.data = {"asset": {"version": "2.0"}, "scenes": [{"nodes": []}]}, b""

    def put(self, kind, item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data, **others):
        start, self.data = len(self.data), self.data + data + bytes(-len(data) % 4)
        return self.put("bufferViews", {"buffer": 0, "byteOffset": start, "byteLength": len(data), **others})

    def accessor(self, values, **others):
        values = np.asarray(values)
        values = values.astype({"float64": "f4", "int64": "u4"}.get(values.dtype.name, values.dtype))
        form = {"componentType": COMPONENTS[values.dtype.name], "type": TYPES[values[0].size], "count": len(values)}
        return self.put("accessors", {"bufferView": self.view(values.tobytes()), **form, **others})

    def texture(self, texels, sampler=(), **use):
        image = {"uri": texels} if isinstance(texels, str) else {"bufferView": self.view(png(texels))}
        texture = {"source": self.put("images", image), "sampler": self.put("samplers", dict(sampler))}
        return {"index": self.put("textures", texture), **use}

    def mesh(self, shape, look=None, **others):
        named = {
            name: each if isinstance(each, int) else self.accessor(each)
            for name, each in shape.items()
            if name != "faces"
        }
        primitive = {"attributes": named, **others}
        if "faces" in shape:
            primitive["indices"] = self.accessor(np.ravel(shape["faces"]))
        if look is not None:
            primitive["material"] = self.put("materials", look)
        return self.put("meshes", {"primitives": [primitive]})

    def node(self, parent=None, **node):
        index = self.put("nodes", node)
        (
            self.json["scenes"][0]["nodes"] if parent is None else self.json["nodes"][parent].setdefault("children", [])
        ).append(index)
        return index

    def add(self, shape, look=None, **node):
        self.node(mesh=self.mesh(shape, look), **node)
        return self

    def lamp(self, kind, intensity, translation, **others):
        """It points down."""
        lights = self.json.setdefault("extensions", {"KHR_lights_punctual": {"lights": []}})["KHR_lights_punctual"][
            "lights"
        ]
        self.node(
            translation=translation, rotation=LOOKING_DOWN, extensions={"KHR_lights_punctual": {"light": len(lights)}}
        )
        lights.append({"type": kind, "intensity": intensity, **others})
        return self

    def write(self, path, uri=None):
        """A .gltf holds its data as text, unless `uri` names another file."""
        buffer = {"byteLength": len(self.data)}
        if path.suffix.lower() == ".gltf":
            buffer["uri"] = uri or f"data:application/octet-stream;base64,{base64.b64encode(self.data).decode()}"
            path.write_text(json.dumps({"buffers": [buffer]} | self.json))
            return path
        text = json.dumps({"buffers": [buffer]} | self.json).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN") + self.data
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
        return path
