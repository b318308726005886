"""Beside the canvas: the open images, then one tab of settings."""

import imgui

from ..viewer.geometry import Box
from ..viewer.state import ViewerState
from .compare_panel import draw_compare
from .denoiser_panel import draw_denoiser
from .display_panel import draw_display
from .frame_time_panel import draw_frame_times
from .images_panel import draw_images
from .layers_panel import draw_layers
from .source_panel import draw_source
from .widgets import Ui

_TABS = {
    "Denoise": (draw_denoiser, draw_frame_times, draw_layers),
    "Source": (draw_source,),
    "Compare": (draw_compare,),
    "Display": (draw_display,),
}


def draw_sidebar(ui: Ui, state: ViewerState, box: Box) -> None:
    with ui.panel("sidebar", box):
        draw_images(ui, state)
        state.tab = ui.segments(list(_TABS), state.tab, stretch=True) or state.tab
        with imgui.begin_child(f"tab {state.tab}", flags=imgui.WINDOW_NO_NAV):
            for draw in _TABS[state.tab]:
                draw(ui, state)
