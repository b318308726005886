"""How a run changes as it goes.

A third of its steps explore at a high, flat rate, and the rest refine. From random weights, a tenth as many again then
smooth flat areas.
"""

from dataclasses import dataclass

_PEAK_RATE, _SMOOTHING_RATE, _CONTINUING_RATE = 2e-3, 4e-4, 9e-4
_WARMUP_STEPS = 150
_STEPS_TO_SETTLE = 20000  # a shorter run from a trained model goes more gently, or it would undo more than it gains
_FIRST_LEAK, _LEAKY_STEPS = 0.2, 3000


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

    def is_refining(self, step: int) -> bool:
        return self.continues or step >= self._exploring_steps

    def learning_rate(self, step: int, level: int = 0) -> float:
        """After exploring it falls straight to zero. Coarse layers see fewer pixels, so they step less far."""
        damping = 0.7**level if self.is_refining(step) else 1
        if step >= self.steps:
            return _SMOOTHING_RATE * damping * (self.total_steps - step) / (self.total_steps - self.steps)
        left = (self.steps - step) / max(self.steps - self._exploring_steps, 1)
        peak = _CONTINUING_RATE * min(self.steps / _STEPS_TO_SETTLE, 1) if self.continues else _PEAK_RATE
        return peak * damping * min((step + 1) / _WARMUP_STEPS, left, 1)

    def flat_loss_share(self, step: int) -> float:
        if self.continues:
            return 1.4
        return 2.0 if step >= self.steps else 0.7 if self.is_refining(step) else 0.0

    def weight_decay(self, step: int) -> float:
        return 0.04 if self.is_refining(step) else 0.01

    def leak(self, step: int) -> float:
        """With 16 channels none can be spared, so the ReLUs leak at first."""
        return 0.0 if self.continues else _FIRST_LEAK * max(0.0, 1 - step / min(_LEAKY_STEPS, self._exploring_steps))
