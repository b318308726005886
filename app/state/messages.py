"""The lines at the foot of the picture. All that grainless logs appears there."""

import logging
import math
from dataclasses import dataclass

# For what only the window should say, such as that a file was saved.
window_log = logging.getLogger("grainless.window")
window_log.propagate = False
# As a record's `extra`, for what the window says in another way.
TERMINAL_ONLY = {"is_for_terminal": True}


@dataclass(frozen=True)
class Message:
    text: str
    level: int
    expires_s: float = math.inf
