"""The combiner's batches and loss, in torch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..parameters import Normalisation
from ..schedule import Stage
from ..stored import StoredArrays
from .examples import CANDIDATES, FEATURES, IS_RENDERED, SLOPE_ABOVE_WHITE, TARGET, WEIGHT

_CROPS = ((48, 6), (64, 4), (64, 4), (96, 2))  # side, and count in each part of a batch
_STRAY_LOSS_SHARE = 0.002
_ROUGH_LOSS_SHARE = 1.5  # shares that jump from pixel to pixel leave specks
# A rendered target is noisy and partly OIDN's, so real renders are also pulled towards these shares.
_USUAL_SHARES, _UNUSUAL_LOSS_SHARES = torch.tensor([[0.08, 0.12, 0.0], [0.7, 0.15, 0.15]])[..., None, None]
_ROBUST_ERROR = 25.0  # in units of an example's usual error; a larger one counts in proportion, not as its square


class Combining:
    normalisation = Normalisation((0.5, 0.5, 0.5), (6.0, 6.0, 4.0), 0.15, 0.3)

    def __init__(self, paths: Sequence[Path], seed: int) -> None:
        self._seed, self._examples = seed, StoredArrays(paths)

    def _batch(self, step: int, part: int) -> Any:
        rng = np.random.default_rng([self._seed, step, part])
        side_px, count = _CROPS[step % len(_CROPS)]
        crops = []
        for example in self._examples.choose(rng, count, side_px):
            top, left = rng.integers(len(example) - side_px + 1, size=2)
            crop = example[top : top + side_px, left : left + side_px]
            crops.append(np.rot90(crop[:, :: rng.choice([-1, 1])], int(rng.integers(4))))
        batch = torch.from_numpy(np.array(crops)).float()
        # The engines pad with zeros, to a multiple of 16: one part has such rows, and the other such columns.
        batch[0].transpose(0, part)[side_px - rng.integers(16) :] = 0
        return batch.permute(0, 3, 1, 2)

    def loss(self, run: Callable[[Any], Any], step: int, part: int, stage: Stage) -> Any:
        batch = self._batch(step, part)
        raw = run(batch[:, FEATURES])
        clamped = raw.clamp(0, 1)
        # A share that strays past its limits would have no gradient, so it keeps a little.
        shares = clamped + 0.05 * (raw - clamped - (raw - clamped).detach())
        mixed, *others = batch[:, CANDIDATES].split(3, dim=1)
        for index, other in enumerate(others):
            mixed = torch.lerp(mixed, other, shares[:, index : index + 1])
        shown = mixed.clamp(max=1) + SLOPE_ABOVE_WHITE * mixed.clamp(min=1).log()
        error = (shown - batch[:, TARGET]) * batch[:, WEIGHT]
        fit = torch.nn.functional.huber_loss(error, torch.zeros_like(error), delta=_ROBUST_ERROR)
        rough = sum(shares.diff(dim=axis).square().mean() for axis in (2, 3))
        unusual = (batch[:, IS_RENDERED] * _UNUSUAL_LOSS_SHARES * (shares - _USUAL_SHARES).square()).sum(1).mean()
        return fit + unusual + _ROUGH_LOSS_SHARE * rough + _STRAY_LOSS_SHARE * (raw - clamped).square().mean()
