"""The last change to a trained combiner."""

import numpy as np

from ....weights.tza import Tensors

# For the unguided, built-in and noisy candidates. Training hedges: it stops short of a whole share where one is due.
# It also lets in a little of the noisy picture, which keeps more of fine hair but costs caustics up to 0.25 dB.
_LEAST, _MOST = np.array([[0.05, 0.0, 0.15], [0.92, 1.0, 0.75]], np.float32)


def with_firmer_shares(tensors: Tensors) -> Tensors:
    """Stretches each share, so that the least becomes none and the most becomes all."""
    weight = tensors["dec_conv0.weight"] / (_MOST - _LEAST)[:, None, None, None]
    bias = (tensors["dec_conv0.bias"] - _LEAST) / (_MOST - _LEAST)
    return {**tensors, "dec_conv0.weight": weight.astype(np.float16), "dec_conv0.bias": bias.astype(np.float16)}
