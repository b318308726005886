"""Flying with W A S D Q E while the right button is held."""

import time

from ...camera import Camera
from ...gl.events import Key
from ...state.commands import move_camera
from ...state.viewer import ViewerState

DISTANCES_PER_S = 0.6  # to the target, so that the speed suits a scene of any scale
SHIFT_FACTOR = 3.0
_FIRST_STEP_S, _LONGEST_STEP_S = 0.03, 0.25
_DIRECTIONS = {"w": (0, 0, 1), "s": (0, 0, -1), "a": (-1, 0, 0), "d": (1, 0, 0), "q": (0, -1, 0), "e": (0, 1, 0)}


class Flight:
    def __init__(self, state: ViewerState) -> None:
        self._state = state
        self.is_on = self._is_fast = False
        self._held: set[str] = set()
        self._pressed: set[str] = set()  # since the last step, so that a tap between two frames counts
        self._stepped_s = time.monotonic()

    def takes(self, key: Key) -> bool:
        """A key that flew does nothing else until it is let go, even if it outlasts the button."""
        self._is_fast = key.down if key.name == "shift" else key.shift
        if key.name not in self._held and not (self.is_on and key.name in _DIRECTIONS and not key.ctrl):
            return False
        if key.down and not self._held:
            self._stepped_s = time.monotonic() - _FIRST_STEP_S
        if key.down:
            self._held.add(key.name)
            self._pressed.add(key.name)
        else:
            self._held.discard(key.name)
        return True

    def step(self) -> None:
        then_s, self._stepped_s = self._stepped_s, time.monotonic()
        names, self._pressed = self._held | self._pressed, set()
        if names and self.is_on:
            reach = min(self._stepped_s - then_s, _LONGEST_STEP_S) * DISTANCES_PER_S * SHIFT_FACTOR**self._is_fast
            axes = zip(*(_DIRECTIONS[name] for name in names), strict=True)
            move_camera(self._state, Camera.walked, *(reach * sum(axis) for axis in axes))
