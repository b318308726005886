"""Keeps what tuning chose: one small JSON file for each GPU, set of kernels, precision, model and size."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ....weights.atomic import write_atomically
from ....weights.store import cache_folder
from ...network import Network
from ..ops.policy import PipelineKey
from ..ops.steps import Form
from ..ops.tile_shapes import layer_text
from ..runtime import cudnn
from ..runtime.api import Device


def cuda_cache() -> Path:
    return cache_folder() / "cuda"


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(content, indent=1).encode())


@dataclass(frozen=True)
class Choice:
    form: Form
    engines: tuple[str, ...]


@lru_cache(4)
def values_digest(network: Network) -> str:
    digest = hashlib.sha256()
    for layer in network.layers:
        digest.update(layer.weight.tobytes() + layer.bias.tobytes())
    return digest.hexdigest()[:16]


class ChoiceFile:
    def __init__(self, device: Device, key: PipelineKey) -> None:
        network, size = key.network, f"{key.width}x{key.height}"
        self._key = {
            "format": 2,
            "card": f"{device.name}, sm_{device.architecture}, {device.multiprocessors} multiprocessors",
            "cudnn": cudnn.version(),
            "kernels": key.kernels,
            "kernel_text": hashlib.sha256(layer_text().encode()).hexdigest()[:16],
            "sums": "half" if key.half_sums else "float",
            # Speed depends on a model's widths alone. Whether half sums are safe depends on its values too.
            "widths": [network.in_channels, *(layer.out_channels for layer in network.layers)],
            "values": values_digest(network) if key.half_sums else None,
            "size": size,
        }
        digest = hashlib.sha256(json.dumps(self._key).encode()).hexdigest()[:16]
        self.path = cuda_cache() / f"{size}-{digest}.json"

    def read(self) -> dict[str, Choice]:
        """By layer. A missing or damaged file only means tuning again."""
        try:
            layers = json.loads(self.path.read_bytes())["layers"]
            return {name: Choice(Form(at["form"]), tuple(map(str, at["engines"]))) for name, at in layers.items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def write(self, choices: Mapping[str, Choice]) -> None:
        write_json(self.path, self._key | {"layers": {name: asdict(choice) for name, choice in choices.items()}})
