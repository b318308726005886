"""Beside the canvas: the open images, a program's controls, then one tab of settings."""

from dataclasses import replace

from ...state.geometry import GRIP_PX, Box
from ...state.view import TABS
from ...state.viewer import ViewerState
from ..binding import imgui
from ..widgets import Ui
from .compare import draw_compare
from .denoiser import draw_denoiser
from .display import draw_display
from .frame_times import draw_frame_times
from .images import draw_images
from .layers import draw_layers
from .program_controls import draw_program_controls
from .sides import draw_sides
from .source import draw_source

_PANELS = (
    (draw_denoiser, draw_frame_times, draw_layers),
    (draw_source,),
    (draw_sides, draw_compare),
    (draw_display,),
)
_TABS = dict(zip(TABS, _PANELS, strict=True))


def draw_sidebar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("sidebar", replace(box, x=box.x + ui.px(GRIP_PX), width=box.width - ui.px(GRIP_PX))):
        draw_images(ui, state)
        draw_program_controls(ui, state)
        state.window.tab = ui.segments(list(_TABS), state.window.tab, stretch=True) or state.window.tab
        with imgui.begin_child(f"tab {state.window.tab}", flags=imgui.WINDOW_NO_NAV):
            for draw in _TABS[state.window.tab]:
                draw(ui, state)
