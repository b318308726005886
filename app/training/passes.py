"""A training scene is stored as independent passes, whose mixtures give many sample counts."""

from typing import NamedTuple

_SHALLOW = (1, 1, 2, 4, 4, 4)
_USUAL = (*_SHALLOW, 16, 16)
_DEEP = (*_USUAL, 16, 64, 128, 256)
_DEEP_EVERY = 16


class SamplePlan(NamedTuple):
    size_px: int
    pass_samples: tuple[int, ...]


def plan_of_scene(index: int) -> SamplePlan:
    """A few scenes are small and nearly converged: they supply the high sample counts."""
    return SamplePlan(64, _DEEP) if index % _DEEP_EVERY == _DEEP_EVERY - 1 else SamplePlan(128, _USUAL)


def shallow_plan(index: int) -> SamplePlan:
    """For a slow renderer, where more scenes teach more than more samples do."""
    return SamplePlan(128, _USUAL if index < 10 else _SHALLOW)


def samples_of_passes(count: int) -> tuple[int, ...]:
    return _DEEP[:count]
