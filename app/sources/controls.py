"""The sliders and checkboxes that a program puts in the window."""

import math
from numbers import Integral, Real
from typing import Generic, TypeVar

_Value = TypeVar("_Value", bool, float)


class Control(Generic[_Value]):
    """Read `value` when you render. Assigning it moves the control."""

    def __init__(self, label: str, value: _Value) -> None:
        if not isinstance(label, str):
            raise TypeError(f"a control's label must be text, not {label!r}")
        self.label, self.moves = label, 0
        self._value: _Value = self._checked(value)

    def _checked(self, value: _Value) -> _Value:
        raise NotImplementedError

    @property
    def value(self) -> _Value:
        return self._value

    @value.setter
    def value(self, value: _Value) -> None:
        if (value := self._checked(value)) != self._value:
            self._value = value
            self.moves += 1


class Checkbox(Control[bool]):
    def _checked(self, value: bool) -> bool:
        if value not in (False, True):
            raise TypeError(f"the checkbox {self.label!r} takes True or False, not {value!r}")
        return bool(value)


class Slider(Control[float]):
    """Of whole numbers, if its value and both ends are."""

    def __init__(self, label: str, value: float, low: float, high: float) -> None:
        self.is_whole = all(isinstance(number, Integral) for number in (value, low, high))
        self.low, self.high = (self._number(label, end) for end in (low, high))
        if self.low >= self.high:
            raise ValueError(f"the slider {label!r} needs a low under its high, not {low} and {high}")
        super().__init__(label, value)

    def _number(self, label: str, number: object) -> float:
        if not isinstance(number, Real):
            raise TypeError(f"the slider {label!r} takes numbers, not {number!r}")
        if not math.isfinite(number):
            raise ValueError(f"the slider {label!r} takes finite numbers, not {number}")
        return round(float(number)) if self.is_whole else float(number)

    def _checked(self, value: float) -> float:
        if not self.low <= (number := self._number(self.label, value)) <= self.high:
            raise ValueError(f"the slider {self.label!r} runs from {self.low} to {self.high}, so it cannot be {value}")
        return number
