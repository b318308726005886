"""Left of the canvas: the picture's passes, each a click away."""

import os
from dataclasses import replace

from ...state.geometry import GRIP_PX, Box
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui


def short_names(names: list[str]) -> list[str]:
    """Without the view layer's name, if all have the same."""
    view = "".join(os.path.commonprefix(names).rpartition(".")[:2])  # noqa: RUF071 (they are no paths)
    return [name.removeprefix(view) for name in names]


def draw_pass_list(ui: Ui, state: ViewerState, box: Box) -> None:
    if box.is_empty or (frame := state.frame) is None:
        return
    beauty, chosen = frame.origin.roles["color"], state.view.layer
    names = [beauty, *state.layer_names()]
    roles = {layer: role for role, layer in frame.origin.roles.items() if role in frame.guides}
    with ui.panel("passes", replace(box, width=box.width - ui.px(GRIP_PX)), scrolls=True), ui.small():
        ui.text("PASSES", theme.MUTED)
        for name, short in zip(names, short_names(names), strict=True):
            layer = None if name == beauty else name
            if layer == chosen and ui.scrolled_to.get("passes") != name:
                ui.scrolled_to["passes"] = name
                if not imgui.is_rect_visible(1, 1):
                    imgui.set_scroll_here_y()
            if not imgui.is_rect_visible(1, imgui.get_text_line_height()):
                imgui.dummy(1, imgui.get_text_line_height())
                continue
            if ui.row(f"pass {name}", short, selected=layer == chosen):
                state.choose_pass(layer)
            ui.tip(f"{name}\nIt guides the denoiser, as the {roles[name]}." if name in roles else name)
