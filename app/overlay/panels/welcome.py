"""What the canvas says while it has no picture, and the bar of a scene that is loading."""

from ...state.actions import Action
from ...state.geometry import Box
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui

_WIDTH_PX, _RECENT_SHOWN = 560, 5
_DROPS = {
    "A render": "EXR, PNG, TIFF, JPEG and more, with its albedo and normal",
    "A shot": "a folder, or numbered frames together",
    "A 3D scene": "glTF, GLB, OBJ, PLY or TOML",
    "A record": "frame times in a CSV",
}


def _invitation(ui: Ui, state: ViewerState) -> None:
    for what, how in _DROPS.items():
        ui.text(what)
        imgui.same_line(ui.px(110))
        ui.text(how, theme.MUTED, wrap=True)
    imgui.dummy(0, ui.px(4))
    if ui.button("Open…", fill=theme.ACCENT_FILL, name="welcome open"):
        state.window.dialog = Action.OPEN
    if state.images.recent:
        ui.heading("Recent")
    for path in state.images.recent[:_RECENT_SHOWN]:
        if ui.row(f"recent {path}", str(path), color=theme.ACCENT):
            state.request(Action.OPEN, [path])


def _progress(ui: Ui, step: str, share: float, area: Box) -> None:
    (x, y), half_px, pad_px = area.middle, min(ui.px(190), area.width / 2), ui.px(14)
    canvas, width_px = imgui.get_background_draw_list(), 2 * (half_px - pad_px)
    canvas.add_rect_filled(x - half_px, y + ui.px(4), x + half_px, y + ui.px(60), packed(theme.WELL, 0.92), ui.px(6))
    ui.write(x, y + pad_px, ui.fitted(step, width_px, keep_end=True), align=0.5, on=canvas)
    ui.progress_bar(Box(x - width_px / 2, y + ui.px(42), width_px, ui.px(5)), share, canvas)


def draw_welcome(ui: Ui, state: ViewerState, area: Box) -> None:
    images = state.images
    if images.progress:
        _progress(ui, *images.progress, area)
    if state.result or images.progress:
        return
    if images.wanted and not images.wanted.problem:
        title, hint = "Loading…", images.wanted.name
    elif images.listening_on:
        title, hint = "Waiting for a renderer", f"Listening on {images.listening_on} for tev's protocol"
    else:
        title, hint = "Drop a render here", ""
    width_px = min(ui.px(_WIDTH_PX), area.width)
    with ui.card("welcome", Box(area.middle[0] - width_px / 2, area.y, width_px, area.height), down=0.35):
        imgui.dummy(0, 0)
        with imgui.font(ui.fonts.title):
            ui.text(title)
        if hint:
            ui.text(hint, theme.MUTED, wrap=True)
        else:
            _invitation(ui, state)
        imgui.dummy(0, 0)
