"""Keeps the canvas's view transform in step with the one chosen. OpenColorIO loads off-thread, on first need."""

import logging
import os
from collections.abc import Callable
from functools import partial

from ....weights.errors import GrainlessError
from ...images.formats.view_transforms import PLAIN_VIEW, ColorConfig, ColorView
from ...jobs import Jobs
from ...state.view import ColorChoices
from ...state.viewer import ViewerState
from .canvas import Canvas
from .tone_shader import ToneShader

_log = logging.getLogger(__name__)


class ViewSwitch:
    def __init__(
        self, state: ViewerState, canvas: Canvas, jobs: Jobs, named_view: str | None, remembered: ColorView | None
    ) -> None:
        """It starts on the named view, or on the remembered one if that is still there, or else on $OCIO's default."""
        self._state, self._canvas, self._jobs = state, canvas, jobs
        self._config: ColorConfig | None = None
        self._was_asked = False
        self._applied = ColorView()
        if named_view not in (None, PLAIN_VIEW):
            config = ColorConfig()
            self._adopt(config)
            state.view.color_view = ColorView(config.find_view(named_view or ""))
        elif named_view is None and (os.environ.get("OCIO") or remembered not in (None, ColorView())):
            self._load(partial(self._start_on, remembered))

    @property
    def is_settled(self) -> bool:
        return not self._jobs.is_running("views")

    def list_views(self) -> None:
        self._load(self._adopt)

    def look_again(self) -> None:
        """A Blender may have been named since, which brings views."""
        if self._was_asked and self.is_settled:
            self._was_asked = False
            self.list_views()

    def _load(self, deliver: Callable[[ColorConfig], None]) -> None:
        if not self._was_asked:
            self._was_asked = True
            self._jobs.start("views", ColorConfig, deliver)

    def _start_on(self, remembered: ColorView | None, config: ColorConfig) -> None:
        self._adopt(config)
        if remembered and config.offers(remembered):
            self._state.view.color_view = remembered
        elif config.is_users:
            self._state.view.color_view = ColorView(config.default_view)

    def _adopt(self, config: ColorConfig) -> None:
        self._config, self._was_asked = config, True
        self._state.color_choices = ColorChoices(config.views, config.choices)
        if not config.offers(self._state.view.color_view):
            self._state.view.color_view = ColorView()

    @property
    def display(self) -> str:
        """The name of the display that the view is for."""
        is_plain = self._config is None or self._applied.view == PLAIN_VIEW
        return PLAIN_VIEW if is_plain or not self._config else self._config.display_of(self._applied)

    def update(self) -> None:
        state, choice, config = self._state, self._state.view.color_view, self._config
        if choice == self._applied or config is None:
            return
        state.changed = True
        try:
            is_plain = choice.view == PLAIN_VIEW
            self._canvas.set_view(None if is_plain else ToneShader(*config.shader(choice), config.takes_rec709(choice)))
        except GrainlessError as error:
            _log.error(error)
            state.view.color_view = self._applied
        else:
            self._applied = choice
