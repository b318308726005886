"""Times several works in turns, so that a busy machine slows them alike."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

_WARM_UP_ROUNDS = 2  # they allocate


def times_in_turns(
    works: Sequence[Callable[[], object]], rounds: int, *clocks: Callable[[], float]
) -> NDArray[np.float64]:
    """(works, clocks, rounds) milliseconds, all above 0."""
    times_s = np.zeros((_WARM_UP_ROUNDS + rounds, len(works), len(clocks)))
    for row in times_s:
        for index, work in enumerate(works):
            started_s = [clock() for clock in clocks]
            work()
            row[index] = np.subtract([clock() for clock in clocks], started_s)
    return np.maximum(1000 * times_s[_WARM_UP_ROUNDS:].transpose(1, 2, 0), 1e-6)
