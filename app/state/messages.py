"""The lines under the picture. All that grainless logs appears there."""

import logging
from dataclasses import dataclass

# For what only the window should say, such as that a file was saved.
window_log = logging.getLogger("grainless.window")
window_log.propagate = False


@dataclass(frozen=True)
class Message:
    text: str
    level: int
    expires_s: float
