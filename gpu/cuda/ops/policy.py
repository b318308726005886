"""What a pipeline may use: whose kernels, and which precision. The tuner sees only time, so these are set by rule."""

import os
from typing import NamedTuple

from ....weights.errors import GrainlessError
from ...network import Layer, Network
from ..runtime.api import Device
from .steps import Form, forms_of, fused_step
from .tile_shapes import Shape, tilings_for

KERNELS_VARIABLE, SUMS_VARIABLE = "GRAINLESS_CUDA_KERNELS", "GRAINLESS_CUDA_SUMS"
KERNELS, SUMS = ("auto", "cudnn", "own"), ("auto", "half", "float")
_USUAL_SIZE_PX = 1088, 1920


def _chosen(variable: str, choices: tuple[str, ...]) -> str:
    text = os.environ.get(variable, "")
    if (choice := text.strip().lower() or "auto") not in choices:
        raise GrainlessError(f"{variable} must be one of {', '.join(choices)}, not {text!r}")
    return choice


def chosen_kernels() -> str:
    return _chosen(KERNELS_VARIABLE, KERNELS)


def allows_half_sums(device: Device) -> bool:
    """Only GeForce GPUs sum in float at half their rate. sm_75 rounds twice as often, which costs the 60 dB."""
    gains = device.architecture >= 86 and "geforce" in device.name.lower()
    return {"auto": gains, "half": device.architecture >= 80, "float": False}[_chosen(SUMS_VARIABLE, SUMS)]


def favours_mma_kernels(device: Device) -> bool:
    """Whether they should beat cuDNN with no timing, by moving a third fewer bytes.

    sm_75 cannot copy while it multiplies. On sm_100 to sm_110, cuDNN has far faster instructions than our mma.sync.
    """
    return 80 <= device.architecture <= 90 or device.architecture >= 120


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

    def _best_shapes(self, device: Device, size: tuple[int, int], per_layer: int | None) -> list[Shape]:
        return [
            tiling.shape
            for layer in (() if self.kernels == "cudnn" else self.network.layers)
            for tiling in tilings_for(fused_step(layer, *size), device, self.sums_in_half(layer))[:per_layer]
        ]

    def shapes(self, device: Device) -> list[Shape]:
        """Of our kernels that compete for some layer."""
        return self._best_shapes(device, (self.height, self.width), None)

    def first_shapes(self, device: Device) -> list[Shape]:
        """Each layer's best guess at the usual size, whatever this one is, so that one trial serves every size."""
        return self._best_shapes(device, _USUAL_SIZE_PX, 1)

    @property
    def safest(self) -> "PipelineKey":
        return self._replace(half_sums=False, kernels="cudnn")

    @property
    def safer(self) -> "PipelineKey":
        return self._replace(half_sums=False) if self.half_sums else self.safest
