"""How a run changes as it goes.

A third of its steps explore at a high, flat rate, and the rest refine. From random weights, a tenth as many again then
smooth flat areas.
"""

from dataclasses import dataclass
from typing import NamedTuple

_PEAK_RATE, _SMOOTHING_RATE, _CONTINUING_RATE = 2e-3, 4e-4, 1.2e-3
_WARMUP_STEPS = 150
_STEPS_TO_SETTLE = 20000  # a shorter run from a trained model goes more gently, or it would undo more than it gains
_FIRST_LEAK, _LEAKY_STEPS = 0.2, 3000
_CONTINUING_FLAT_SHARE = 0.8
_EXACT_SHARE = 0.04


class Stage(NamedTuple):
    is_refining: bool
    flat_loss_share: float
    weight_decay: float
    leak: float  # with 16 channels none can be spared, so the ReLUs leak at first
    may_round: bool  # to bfloat16; the last steps compute as the CPU engine does


@dataclass(frozen=True)
class Schedule:
    steps: int
    continues: bool = False  # from a trained model, which needs no first stage

    @property
    def total_steps(self) -> int:
        return self.steps if self.continues else self.steps + self.steps // 10

    @property
    def _exploring_steps(self) -> int:
        return max(self.steps // 3, 1)

    def _is_refining(self, step: int) -> bool:
        return self.continues or step >= self._exploring_steps

    def learning_rate(self, step: int, level: int = 0) -> float:
        """After exploring it falls straight to zero. Coarse layers see fewer pixels, so they step less far."""
        damping = 0.7**level if self._is_refining(step) else 1
        if step >= self.steps:
            return _SMOOTHING_RATE * damping * (self.total_steps - step) / (self.total_steps - self.steps)
        left = (self.steps - step) / max(self.steps - self._exploring_steps, 1)
        peak = _CONTINUING_RATE * min(self.steps / _STEPS_TO_SETTLE, 1) if self.continues else _PEAK_RATE
        return peak * damping * min((step + 1) / _WARMUP_STEPS, left, 1)

    def stage(self, step: int) -> Stage:
        is_refining, may_round = self._is_refining(step), step < (1 - _EXACT_SHARE) * self.total_steps
        if self.continues:
            flat_loss_share, leak = _CONTINUING_FLAT_SHARE, 0.0
        else:
            flat_loss_share = 2.0 if step >= self.steps else 0.7 if is_refining else 0.0
            leak = _FIRST_LEAK * max(0.0, 1 - step / min(_LEAKY_STEPS, self._exploring_steps))
        return Stage(is_refining, flat_loss_share, 0.04 if is_refining else 0.01, leak, may_round)
