"""Weights of OIDN's plain shape, with random widths and values."""

import numpy as np

_ENCODER = ["enc_conv0", "enc_conv1", "enc_conv2", "enc_conv3", "enc_conv4", "enc_conv5a", "enc_conv5b"]
_DECODER = [f"dec_conv{stage}{half}" for stage in "4321" for half in "ab"]
_SKIPS = {"dec_conv4a": "enc_conv3", "dec_conv3a": "enc_conv2", "dec_conv2a": "enc_conv1", "dec_conv1a": "input"}


def random_tensors(seed, inputs=9):
    random = np.random.default_rng(seed)
    widths, tensors, arriving = {"input": inputs}, {}, inputs
    for name in [*_ENCODER, *_DECODER, "dec_conv0"]:
        arriving += widths.get(_SKIPS.get(name), 0)
        widths[name] = 3 if name == "dec_conv0" else int(random.choice([1, 5, 8, 16, 24, 37, 80]))
        shape = widths[name], arriving, 3, 3
        tensors[f"{name}.weight"] = random.normal(0, (12 * arriving) ** -0.5, shape).astype(np.float32)
        tensors[f"{name}.bias"] = random.uniform(0.1, 0.3, widths[name]).astype(np.float32)
        arriving = widths[name]
    return tensors
