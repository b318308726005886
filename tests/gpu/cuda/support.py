"""Networks of any widths with random weights, and jobs for them."""

import importlib.util

import numpy as np
import pytest

from grainless.gpu.cuda.ops import policy, steps
from grainless.gpu.cuda.selection import candidates
from grainless.gpu.engine import Job
from grainless.gpu.known_answer import small_job, work_out
from grainless.gpu.network import build_network
from grainless.gpu.transfer import Curve, Encoding, encode_main, measure_scale
from grainless.weights.tza import write_tza

HDR = Encoding(Curve.PU, hdr=True, auto_exposure=True)
SMALL_NETWORK = small_job().network

HAS_OIDN = importlib.util.find_spec("mitsuba_oidn") is not None
needs_oidn = pytest.mark.skipif(not HAS_OIDN, reason="OIDN is not installed")

PLAIN_WIDTHS = (32, 32, 48, 64, 80, 96, 96, 112, 112, 96, 96, 64, 64, 64, 32)


def random_network(widths=(8,) * 15, inputs=9):
    """The plain shape. Weights of this size keep every layer's output alive and below 1."""
    names = ["enc_conv0", "enc_conv1", "enc_conv2", "enc_conv3", "enc_conv4", "enc_conv5a", "enc_conv5b"]
    names += [f"dec_conv{layer_plan}{half}" for layer_plan in "4321" for half in "ab"] + ["dec_conv0"]
    skips = {"dec_conv4a": widths[3], "dec_conv3a": widths[2], "dec_conv2a": widths[1], "dec_conv1a": inputs}
    random, tensors = np.random.default_rng(1), {}
    for name, source, outputs in zip(names, (inputs, *widths), (*widths, 3), strict=True):
        taken = source + skips.get(name, 0)
        weight = random.normal(0, (12 * taken) ** -0.5, (outputs, taken, 3, 3))
        tensors[f"{name}.weight"] = weight - weight.mean(axis=(1, 2, 3), keepdims=True)
        tensors[f"{name}.bias"] = random.uniform(0.25, 0.45, outputs)
    return build_network(tensors, "random")


def write_network(path, network):
    parts = ("weight", "bias")
    write_tza(path, {f"{layer.name}.{part}": getattr(layer, part) for layer in network.layers for part in parts})


def job_for(render, network=SMALL_NETWORK, encoding=HDR, **options):
    guides = (render.albedo, render.normal)[: network.in_channels // 3 - 1]
    return Job(network, encoding, render.color, *guides, **options)


def error_in_network_range(result, job):
    """The largest difference from NumPy's answer, through the job's curve, where half's rounding is about 5e-4."""
    wanted = work_out(job)
    assert result.shape == wanted.shape and np.isfinite(result).all()
    scale = job.input_scale or measure_scale(np.nan_to_num(job.image, posinf=0).astype(np.float32), job.encoding)
    found, wanted = (encode_main(image.astype(np.float32), job.encoding, scale) for image in (result, wanted))
    return np.abs(found - wanted).max()


def assert_right(result, job):
    assert error_in_network_range(result, job) < 4e-3


def force_form(monkeypatch, form):
    for module in (policy, candidates):
        monkeypatch.setattr(module, "forms_of", lambda layer: (form,) if layer.skip else steps.forms_of(layer))


def engine_of(plan):
    """What tells a plan's engine and settings apart, in cuDNN's report."""
    return str(plan["engine"])


def is_transposed(plan):
    return "BACKWARD_DATA" in plan["operationGraph"]["nodes"][0]["operation"]
