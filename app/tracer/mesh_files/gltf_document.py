"""A glTF file's JSON, and the arrays that it points to."""

import base64
import io
import json
import math
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np
from trimesh.exchange.gltf import load_gltf

from ..tables import Mistake
from .contents import CUT_SHORT, MOST_TRIANGLES, Array, EncodedImage
from .resources import Resources

Json = dict[str, Any]
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_POINTS = 0


def _chunks(data: bytes) -> tuple[bytes, memoryview]:
    """The JSON, and a GLB's own buffer."""
    if not data.startswith(b"glTF"):
        return data, memoryview(b"")
    if len(data) < 20 or len(data) < struct.unpack_from("<I", data, 8)[0]:
        raise Mistake(CUT_SHORT)
    if struct.unpack_from("<I", data, 4)[0] != 2:
        raise Mistake("it is not glTF 2; export it again")
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return data[20:end], memoryview(data)[end + 8 :]


def numbers(owner: Json, key: str, default: Any) -> Any:
    """Finite, and of the default's shape."""
    if key not in owner:
        return default
    values = np.asarray(owner[key], np.float64)
    if values.shape != np.shape(default) or not (np.abs(values) < 1e30).all():
        raise Mistake(f"{key} must be like {default}, not {str(owner[key])[:60]}")
    return tuple(values.tolist()) if values.ndim else float(values)


def extension(owner: Json, name: str) -> Json:
    return dict(owner.get("extensions", {}).get(name, {}))


class Document:
    def __init__(self, data: bytes, resources: Resources) -> None:
        text, self._own_buffer = _chunks(data)
        try:
            self.json: Json = json.loads(text)
        except ValueError as error:
            raise Mistake(f"it is cut short, or is not glTF: {error}") from None
        if not str(self.json["asset"]["version"]).startswith("2"):
            raise Mistake("it is not glTF 2; export it again")
        self.resources = resources
        self._buffers: dict[int, memoryview] = {}
        self._arrays: dict[int, Array] = {}

    def item(self, kind: str, index: Any) -> Json:
        items = self.json.get(kind, [])
        if not isinstance(index, int) or not 0 <= index < len(items):
            raise Mistake(f"it has a bad index: {kind}[{index!r}], of {len(items)}")
        return dict(items[index])

    def is_compressed(self, accessor: int) -> bool:
        """With no plain copy to fall back on."""
        if (index := self.item("accessors", accessor).get("bufferView")) is None:
            return False
        view = self.item("bufferViews", index)
        return any(extension(view, name) for name in MESHOPT) and "uri" not in self.item("buffers", view["buffer"])

    def image(self, index: int) -> EncodedImage:
        image = self.item("images", index)
        uri, name = image.get("uri"), str(image.get("name", index))
        if uri is None:
            return self.resources.image(index, name, lambda: self._view(image["bufferView"]))
        if uri.startswith("data:"):
            return self.resources.image(index, name, lambda: self._fetch(uri))
        return self.resources.image_file(unquote(uri))

    def array(self, index: int) -> Array:
        """(count, components), with fractions as floats."""
        accessor = self.item("accessors", index)
        if index not in self._arrays:
            if not 0 <= accessor["count"] <= 3 * MOST_TRIANGLES:
                raise Mistake(f"accessors[{index}] has {accessor['count']:,} entries, which is past the limit")
            values = self._decoded(accessor, index)
            if sparse := accessor.get("sparse"):
                count = {"count": min(sparse["count"], accessor["count"])}
                places = self._decoded(sparse["indices"] | count | {"type": "SCALAR"}, index)[:, 0]
                values = values.copy()
                values[places] = self._decoded(accessor | {"byteOffset": 0} | sparse["values"] | count, index)
            if accessor.get("normalized") and values.dtype.kind in "iu":
                values = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
            self._arrays[index] = values
        return self._arrays[index]

    def _decoded(self, accessor: Json, index: int) -> Array:
        """trimesh hands over the positions of points as they are stored. Its meshes lose precision and attributes."""
        reduced = {key: accessor[key] for key in accessor.keys() & {"count", "type", "componentType", "byteOffset"}}
        data, view = memoryview(b""), {}
        if "bufferView" in accessor:
            data, view = self._view(accessor["bufferView"]), self.item("bufferViews", accessor["bufferView"])
            reduced["bufferView"] = 0
        stride = {"byteStride": view["byteStride"]} if view.get("byteStride") else {}
        points = {
            "buffers": [{"uri": "data"}],
            "bufferViews": [{"buffer": 0, "byteLength": len(data), **stride}],
            "accessors": [reduced],
            "meshes": [{"primitives": [{"mode": _POINTS, "attributes": {"POSITION": 0}}]}],
        }
        buffers: Any = {"data": data}
        try:
            (decoded,) = load_gltf(io.StringIO(json.dumps(points)), buffers, skip_materials=True)["geometry"].values()
        except (AssertionError, ValueError):
            raise Mistake(f"accessors[{index}] reaches past the end of its data") from None
        values: Array = decoded["vertices"]
        return values.reshape(len(values), math.prod(values.shape[1:]))

    def _view(self, index: int) -> memoryview:
        view = self.item("bufferViews", index)
        buffer, start = self.item("buffers", number := view["buffer"]), view.get("byteOffset", 0)
        if number not in self._buffers:
            self._buffers[number] = memoryview(self._fetch(buffer["uri"])) if "uri" in buffer else self._own_buffer
        if not 0 <= start <= start + view["byteLength"] <= len(self._buffers[number]):
            is_file = not buffer.get("uri", "data:").startswith("data:")
            raise Mistake(f"{unquote(buffer['uri'])} is cut short (still being written?)" if is_file else CUT_SHORT)
        return self._buffers[number][start : start + view["byteLength"]]

    def _fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return self.resources.read(self.resources.find(unquote(uri)), unquote(uri))
