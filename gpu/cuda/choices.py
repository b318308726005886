"""Keeps what tuning chose: one small JSON file for each card, cuDNN version, model and size."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from ...weights.atomic import write_atomically
from ...weights.store import cache_folder
from ..network import Network
from . import cudnn
from .runtime import Card
from .steps import Form


@dataclass(frozen=True)
class Choice:
    form: Form
    engines: tuple[str, ...]


class ChoiceFile:
    def __init__(self, card: Card, network: Network, height: int, width: int) -> None:
        self._key = {
            "format": 1,
            "card": f"{card.name}, sm_{card.architecture}, {card.multiprocessors} multiprocessors",
            "cudnn": cudnn.version(),
            # Speed depends on a model's widths and not on its values, so models of one shape share a choice.
            "widths": [network.in_channels, *(layer.out_channels for layer in network.layers)],
            "size": f"{width}x{height}",
        }
        digest = hashlib.sha256(json.dumps(self._key).encode()).hexdigest()[:16]
        self.path = cache_folder() / "cuda" / f"{width}x{height}-{digest}.json"

    def read(self) -> dict[str, Choice]:
        """By layer. A missing or damaged file only means tuning again."""
        try:
            layers = json.loads(self.path.read_bytes())["layers"]
            return {name: Choice(Form(at["form"]), tuple(map(str, at["engines"]))) for name, at in layers.items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def write(self, choices: Mapping[str, Choice]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        content = self._key | {"layers": {name: asdict(choice) for name, choice in choices.items()}}
        write_atomically(self.path, json.dumps(content, indent=1).encode())
