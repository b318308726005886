"""Beside the canvas: the open images, a program's controls, then one tab of settings."""

from ...state.geometry import Box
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

_TABS = {
    "Denoise": (draw_denoiser, draw_frame_times, draw_layers),
    "Source": (draw_source,),
    "Compare": (draw_sides, draw_compare),
    "Display": (draw_display,),
}


def draw_sidebar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("sidebar", box):
        draw_images(ui, state)
        draw_program_controls(ui, state)
        state.window.tab = ui.segments(list(_TABS), state.window.tab, stretch=True) or state.window.tab
        with imgui.begin_child(f"tab {state.window.tab}", flags=imgui.WINDOW_NO_NAV):
            for draw in _TABS[state.window.tab]:
                draw(ui, state)
