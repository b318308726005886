"""The U-Net and its loss, in torch. Images are (N, C, H, W)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn import functional

from ...gpu.architectures import INPUT, UNET
from ...gpu.transfer import PU_B, PU_C, PU_D, PU_E, PU_F, PU_G, PU_RANGE, PU_X1
from .parameters import INPUT_CHANNELS, ON_PU_CURVE, Normalisation, input_normalisation, split

# A power under 1 lets nearly clean crops count, as they do in PSNR. With 1, converged renders come out softer.
_ERROR_POWER, _USUAL_ERROR = 0.7, 0.03
_PU_LOSS_SHARE = 0.35
_BLOTCH_LOSS_SHARE = 0.2
_FLICKER_LOSS_SHARE = 0.23
_FLAT_CONTRAST = 0.015  # on a display; an area with this much counts half

_SPREAD_ROW = torch.tensor([[0.0, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]])
_SPREAD = torch.kron(_SPREAD_ROW, _SPREAD_ROW)


def _filter(weight: Any, values: Any) -> Any:
    return weight.to(values.dtype, memory_format=torch.channels_last)


def _convolve(values: Any, weight: Any, bias: Any, is_padded: bool) -> Any:
    return functional.conv2d(values, _filter(weight, values), bias.to(values.dtype), padding=int(not is_padded))


def _convolve_upsampled(values: Any, weight: Any) -> Any:
    """Upsampling and a 3x3 convolution, as one transposed convolution: taps (a, b, c) become (c, b+c, a+b, a)."""
    weight = (weight.flatten(2) @ _SPREAD).unflatten(2, (4, 4)).transpose(0, 1)
    return functional.conv_transpose2d(values, _filter(weight, values), stride=2, padding=1)


def forward(
    matrices: Mapping[str, Any],
    inputs: Any,
    leak: float = 0.0,
    norm: Normalisation = ON_PU_CURVE,
    dtype: Any = torch.float32,
) -> Any:
    """The last ReLU is left out, so that a negative output still has a gradient. `dtype` is that of the layers."""
    mean, gain = (torch.from_numpy(part)[:, None, None] for part in input_normalisation(INPUT_CHANNELS, norm))
    # The engines' border is zero before the normalisation.
    values = ((functional.pad(inputs, (1, 1, 1, 1)) - mean) * gain).to(dtype, memory_format=torch.channels_last)
    tensors = {INPUT: values}
    for layer in UNET.layers:
        weight, bias = split(matrices[layer.name])
        if layer.skip:
            own, joined = weight.tensor_split([values.shape[1]], 1)
            values = _convolve_upsampled(values, own)
            values += _convolve(tensors[layer.skip], joined, bias, layer.skip == INPUT)
        else:
            values = _convolve(values, weight, bias, layer is UNET.layers[0])
        if layer.pool:
            values = functional.max_pool2d(values, 2)
        if layer is not UNET.layers[-1]:
            values = functional.leaky_relu_(values, leak) if leak else functional.relu_(values)
        tensors[layer.name] = values
    return values.to(torch.float32, memory_format=torch.contiguous_format) * norm.output_gain + norm.output_mean


def _displayed(encoded: Any, whites: Any) -> Any:
    """Nearly the sRGB value on a display, but with some slope left above white."""
    x = encoded.clamp(0, 1) * PU_RANGE
    linear = torch.where(x <= PU_X1, (((x - PU_D) / PU_B).log() / PU_C).exp(), ((x - PU_G) / PU_E).exp() - PU_F)
    logarithm = (linear / whites[:, None, None, None] + 0.002).log() / 2.4
    return logarithm.clamp(max=0).exp() + 0.1 * logarithm.clamp(min=0)


def _flatness(shown: Any) -> Any:
    """At half size. The eye forgives an error in a texture, but not on a bare wall."""
    blocks = functional.avg_pool2d(shown, 2)
    detail = (blocks - functional.avg_pool2d(blocks, 3, 1, 1, count_include_pad=False)).abs().mean(1, keepdim=True)
    return 1 / (1 + (functional.max_pool2d(detail, 3, 1, 1) / _FLAT_CONTRAST).square())


def loss(outputs: Any, targets: Any, whites: Any, flat_share: float) -> Any:
    """Each crop's RMS error on a display; L1 on the PU curve, for lights and shadows; coarse error, for blotches; and
    the difference within a noisy pair, for flicker. `outputs` holds each target's pair, one after the other."""
    shown = _displayed(targets, whites)
    error = _displayed(outputs, whites.repeat_interleave(2)) - shown.repeat_interleave(2, 0)
    rms = (error.square().mean((1, 2, 3)) + 1e-5).sqrt()
    fine = ((rms / _USUAL_ERROR) ** _ERROR_POWER).mean() * _USUAL_ERROR / _ERROR_POWER
    on_curve = (outputs - targets.repeat_interleave(2, 0)).abs().mean()
    blocks = functional.avg_pool2d(error, 2)
    coarse = functional.avg_pool2d(blocks, 4).abs().mean()
    on_flat_areas = (blocks.abs() * _flatness(shown).repeat_interleave(2, 0)).mean()
    flicker = (error[::2] - error[1::2]).abs().mean()
    extras = _PU_LOSS_SHARE * on_curve + _BLOTCH_LOSS_SHARE * coarse + _FLICKER_LOSS_SHARE * flicker
    return fine + extras + flat_share * on_flat_areas
