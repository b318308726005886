"""A three-layer U-Net and a small frame whose result NumPy knows. It takes every kind of step that a real one does."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .engine import Job
from .network import INPUT, Layer, Network, padded_px
from .repair import repair_image
from .transfer import Curve, Encoding, Image, decode_output, encode_input, measure_scale

_SHAPE = (29, 43, 3)


def convolve(layer: Layer, source: Image, skip: Image | None = None) -> Image:
    """The layer's sums, before its ReLU and pooling."""
    if skip is not None:
        source = np.concatenate([source.repeat(2, 0).repeat(2, 1), skip], axis=2)
    windows = sliding_window_view(np.pad(source, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
    return np.asarray(np.tensordot(windows, layer.weight, ((2, 3, 4), (1, 2, 3))) + layer.bias, np.float32)


def activate(layer: Layer, sums: Image) -> Image:
    height, width, channels = sums.shape
    pooled = sums.reshape(height // 2, 2, width // 2, 2, channels).max(axis=(1, 3)) if layer.pool else sums
    return np.maximum(pooled, 0)


def small_job() -> Job:
    random = np.random.default_rng(0)

    def layer(name: str, source: str, inputs: int, outputs: int, skip: str | None = None, pool: bool = False) -> Layer:
        taken = inputs + (9 if skip else 0)
        weight = random.normal(0, (18 * taken) ** -0.5, (outputs, taken, 3, 3)).astype(np.float32)
        weight -= weight.mean(axis=(2, 3), keepdims=True) * 0.8  # keeps the outputs near the middle of the curve
        return Layer(name, weight, np.full(outputs, 0.4, np.float32), source, inputs, skip, pool, level=0)

    layers = layer("down", INPUT, 9, 32, pool=True), layer("up", "down", 32, 32, INPUT), layer("out", "up", 32, 3)
    color, albedo, normal = random.random((3, *_SHAPE), np.float32)
    color[3, 5, 0], color[20, 30, 1] = np.nan, 1e10
    encoding = Encoding(Curve.PU, hdr=True, auto_exposure=True)
    return Job(Network("known answer", layers, 16), encoding, color, albedo, 2 * normal - 1, repair=True)


def work_out(job: Job) -> Image:
    """What an engine must give for a job of NumPy arrays, in float32 and in one tile."""
    image = repair_image(job.image.astype(np.float32)) if job.repair else job.image.astype(np.float32)
    scale = job.input_scale or measure_scale(image, job.encoding)
    height, width = image.shape[:2]
    stacked = encode_input(image, job.albedo, job.normal, job.encoding, scale, job.network.in_channels)
    tensors = {INPUT: np.pad(stacked, ((0, padded_px(height) - height), (0, padded_px(width) - width), (0, 0)))}
    for layer in job.network.layers:
        sums = convolve(layer, tensors[layer.source], tensors[layer.skip] if layer.skip else None)
        tensors[layer.name] = activate(layer, sums)
    return decode_output(tensors[job.network.layers[-1].name][:height, :width], job.encoding, scale)


def agrees(found: Image, wanted: Image) -> bool:
    # The curve's inverse is steep: it makes an error of a thousandth into more than a hundredth.
    return bool(np.allclose(found, wanted, rtol=0.05, atol=1e-3))
