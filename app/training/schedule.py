"""How a run changes as it goes.

A third of its steps explore at a high, flat rate, and the rest refine. A tenth as many again then smooth flat areas.
"""

_PEAK_RATE, _SMOOTHING_RATE = 2e-3, 4e-4
_WARMUP_STEPS = 150
_FIRST_LEAK, _LEAKY_STEPS = 0.2, 3000


def _exploring_steps(steps: int) -> int:
    return max(steps // 3, 1)


def total_steps(steps: int) -> int:
    return steps + steps // 10


def is_refining(step: int, steps: int) -> bool:
    return step >= _exploring_steps(steps)


def learning_rate(step: int, steps: int, level: int = 0) -> float:
    """While refining it falls straight to zero. Coarse layers see fewer pixels, so their noisier steps are shorter."""
    if step >= steps:
        return _SMOOTHING_RATE * 0.7**level * (total_steps(steps) - step) / (total_steps(steps) - steps)
    rate = _PEAK_RATE * min((step + 1) / _WARMUP_STEPS, 1)
    if not is_refining(step, steps):
        return rate
    return rate * 0.7**level * (steps - step) / (steps - _exploring_steps(steps))


def flat_loss_share(step: int, steps: int) -> float:
    return 4.0 if step >= steps else 0.7 if is_refining(step, steps) else 0.0


def weight_decay(step: int, steps: int) -> float:
    return 0.04 if is_refining(step, steps) else 0.01


def leak(step: int, steps: int) -> float:
    """With 16 channels none can be spared, so the ReLUs leak at first."""
    return _FIRST_LEAK * max(0.0, 1 - step / min(_LEAKY_STEPS, _exploring_steps(steps)))
