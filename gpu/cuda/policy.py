"""What a pipeline may use: whose kernels, and which precision. The tuner sees only time, so these are set by rule."""

import os
from typing import NamedTuple

from ...weights.errors import GrainlessError
from ..network import Layer, Network
from .runtime import Card
from .shapes import Shape, tilings_for
from .steps import Form, forms_of, fused_step

KERNELS_VARIABLE = "GRAINLESS_CUDA_KERNELS"
KERNELS = ("auto", "cudnn", "own")


def chosen_kernels() -> str:
    text = os.environ.get(KERNELS_VARIABLE, "")
    if (choice := text.strip().lower() or "auto") not in KERNELS:
        raise GrainlessError(f"{KERNELS_VARIABLE} must be one of {', '.join(KERNELS)}, not {text!r}")
    return choice


def gains_from_half_sums(card: Card) -> bool:
    """Only GeForce cards sum in float at half their rate. sm_75 rounds twice as often, which costs the 60 dB."""
    return card.architecture >= 86 and "geforce" in card.name.lower()


class PipelineKey(NamedTuple):
    network: Network
    height: int  # padded
    width: int
    half_sums: bool
    kernels: str

    def sums_in_half(self, layer: Layer) -> bool:
        """The last layer's rounding would go straight into the picture."""
        return self.half_sums and layer is not self.network.layers[-1]

    def forms(self, layer: Layer) -> tuple[Form, ...]:
        """Those that compete for the layer."""
        return {"auto": (*forms_of(layer), Form.OWN), "cudnn": forms_of(layer), "own": (Form.OWN,)}[self.kernels]

    def shapes(self, card: Card, per_layer: int | None = None) -> list[Shape]:
        """Of our kernels that compete for some layer, or only of each layer's best few."""
        return [
            tiling.shape
            for layer in (() if self.kernels == "cudnn" else self.network.layers)
            for tiling in tilings_for(fused_step(layer, self.height, self.width), card, self.sums_in_half(layer))[
                :per_layer
            ]
        ]

    @property
    def safest(self) -> "PipelineKey":
        return self._replace(half_sums=False, kernels="cudnn")

    @property
    def safer(self) -> "PipelineKey":
        return self._replace(half_sums=False) if self.half_sums else self.safest
