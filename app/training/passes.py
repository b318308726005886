"""A training scene is stored as independent passes, whose mixtures give many sample counts."""

from typing import NamedTuple

_PASS_SAMPLES = (1, 1, 2, 4, 4, 4, 16, 16, 16, 64, 128, 256)  # a scene has the first so many
_DEEP_EVERY = 10


class SamplePlan(NamedTuple):
    size_px: int
    pass_samples: tuple[int, ...]


def samples_of_passes(count: int) -> tuple[int, ...]:
    return _PASS_SAMPLES[:count]


def plan_of_scene(index: int, passes: int = 9) -> SamplePlan:
    """A few scenes are small and nearly converged: they supply the high sample counts."""
    is_deep = index % _DEEP_EVERY == _DEEP_EVERY - 1
    return SamplePlan(64, _PASS_SAMPLES) if is_deep else SamplePlan(128, samples_of_passes(passes))


def long_plan(index: int) -> SamplePlan:
    """For a quick renderer: 128 samples."""
    return plan_of_scene(index, 10)


def shallow_plan(_index: int) -> SamplePlan:
    """For a slow renderer, where more scenes teach more than more samples do: 32 samples."""
    return SamplePlan(128, samples_of_passes(7))
