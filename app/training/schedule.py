"""How the learning rate and the ReLUs' leak change during a run."""

_PEAK_RATE = 2e-3
_WARMUP_STEPS = 150
_DECAY_SHARE = 0.6
_FIRST_LEAK, _LEAKY_STEPS = 0.2, 3000


def learning_rate(step: int, steps: int) -> float:
    """Flat, then straight down to zero."""
    return _PEAK_RATE * min((step + 1) / _WARMUP_STEPS, 1, (steps - step) / (_DECAY_SHARE * steps))


def leak(step: int, steps: int) -> float:
    """With 16 channels none can be spared, so the ReLUs leak at first and none dies."""
    return _FIRST_LEAK * max(0.0, 1 - step / min(_LEAKY_STEPS, (1 - _DECAY_SHARE) * steps))
