"""Keeps the canvas's view transform in step with the one chosen. OpenColorIO loads off-thread, on first need."""

import os

from ...weights.errors import GrainlessError
from ..state.viewer import PLAIN_VIEW, ColorView, ViewerState
from .background import Background
from .canvas import Canvas
from .color_views import ColorConfig, ToneProgram


class ViewSwitch:
    def __init__(self, state: ViewerState, canvas: Canvas, background: Background, named_view: str | None) -> None:
        self._state, self._canvas, self._background = state, canvas, background
        self._config: ColorConfig | None = None
        self._was_asked = False
        self._applied = ColorView()
        if named_view not in (None, PLAIN_VIEW):
            config = ColorConfig()
            self._adopt(config)
            state.color_view = ColorView(config.find_view(named_view or ""))
        elif named_view is None and os.environ.get("OCIO"):
            self._load(use_default_view=True)

    def list_views(self) -> None:
        self._load(use_default_view=False)

    def _load(self, *, use_default_view: bool) -> None:
        def deliver(config: ColorConfig) -> None:
            self._adopt(config)
            if use_default_view:
                self._state.color_view = ColorView(config.default_view)

        if not self._was_asked:
            self._was_asked = True
            self._background.start("views", ColorConfig, deliver)

    def _adopt(self, config: ColorConfig) -> None:
        state, self._config, self._was_asked = self._state, config, True
        state.views, state.looks, state.color_config = config.views, config.looks, config.name
        state.input_spaces = tuple(dict.fromkeys((config.default_input, *config.input_spaces)))

    def update(self) -> None:
        state, choice = self._state, self._state.color_view
        if choice == self._applied or self._config is None:
            return
        state.changed = True
        try:
            self._canvas.set_view(None if choice.view == PLAIN_VIEW else ToneProgram(*self._config.shader(choice)))
        except GrainlessError as error:
            state.say(str(error), error=True)
            state.color_view = self._applied
        else:
            self._applied = choice
