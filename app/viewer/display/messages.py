"""Shows over the picture all that grainless logs, from any thread."""

import logging
import time
from collections import deque
from collections.abc import Callable

from ...state.messages import TERMINAL_ONLY, Message, window_log
from ...state.viewer import ViewerState

LIFETIME_S = 8.0
LETTERS_PER_S = 15  # a long message stays until it can have been read
MOST_MESSAGES = 3


class MessageBoard(logging.Handler):
    def __init__(self, state: ViewerState, wake: Callable[[], None]) -> None:
        super().__init__(logging.INFO)
        self._state, self._wake = state, wake
        self._arrived: deque[Message] = deque(maxlen=MOST_MESSAGES)
        self._root = logging.getLogger("grainless")
        self._root_level = self._root.level
        # Python prints warnings by itself only while there is no handler at all, which this one would end.
        self._handlers = [self] if self._root.hasHandlers() or not logging.lastResort else [self, logging.lastResort]
        for handler in self._handlers:
            self._root.addHandler(handler)
        self._root.setLevel(self._root_level or logging.INFO)
        window_log.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if TERMINAL_ONLY.keys() <= vars(record).keys():
            return
        text = record.getMessage()
        self._arrived.append(Message(text, record.levelno, time.monotonic() + LIFETIME_S + len(text) / LETTERS_PER_S))
        self._wake()

    def update(self) -> None:
        now_s = time.monotonic()
        shown = [message for message in self._state.messages if message.expires_s > now_s]
        while self._arrived:
            new = self._arrived.popleft()
            shown = [*(message for message in shown if message.text != new.text), new][-MOST_MESSAGES:]
        self._state.changed |= shown != self._state.messages
        self._state.messages = shown

    def close(self) -> None:
        window_log.removeHandler(self)
        for handler in self._handlers:
            self._root.removeHandler(handler)
        self._root.setLevel(self._root_level)
        super().close()
