"""A remark for the user. Code goes by its kind, so that its text can be reworded freely."""

from enum import Enum, auto
from typing import NamedTuple


class Notice(NamedTuple):
    kind: Enum  # each layer that makes notices lists its own kinds
    text: str


class DenoiserNotice(Enum):
    ENGINE = auto()
    ODD_WEIGHTS = auto()
    MISSING_WEIGHTS = auto()
    UNUSED_GUIDE = auto()
