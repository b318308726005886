"""Messages, a frame's warnings and the offer of Intel's weights. They lie over the foot of the picture, whole."""

from ...state import needs
from ...state.actions import Action
from ...state.denoising import WeightsOffer
from ...state.geometry import Box
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import Color
from ..widgets import CLOSE_PX, Ui

_WIDEST_PX, _MARGIN_PX = 720, 8


def _note(ui: Ui, name: str, text: str, color: Color) -> bool:
    """True if the user has closed it."""
    (x, y), room_px = imgui.get_cursor_pos(), ui.room_px
    imgui.set_cursor_pos((x + room_px - ui.px(CLOSE_PX), y))
    is_closed = ui.close_button(name, "Close")
    imgui.set_cursor_pos((x, y))
    ui.text(text, color, wrap=True, margin_px=ui.px(CLOSE_PX + 4))
    return is_closed


def _offer(ui: Ui, state: ViewerState, offer: WeightsOffer) -> None:
    info = state.result.info if state.result else None
    in_use = f" This one is {info.title}." if info else ""
    if _note(ui, "close offer", f"A better picture needs Intel's weights, which are not here yet.{in_use}", theme.TEXT):
        state.denoising.offer = None
    if offer.work or offer.is_searching:
        ui.text(offer.work or "Looking for Blender, which has a copy…", theme.ACCENT, wrap=True)
        return
    if offer.problem:
        ui.text(offer.problem, theme.WARNING, wrap=True)
    if offer.blender:
        if ui.button(f"Import from {offer.blender}", "It holds a copy", fill=theme.ACCENT_FILL, name="import weights"):
            state.request(Action.IMPORT_WEIGHTS)
        imgui.same_line()
    fill = None if offer.blender else theme.ACCENT_FILL
    if ui.button("Download", "From Intel's repository on GitHub", fill=fill, why_not=needs.network(state)):
        state.request(Action.DOWNLOAD_WEIGHTS)
    imgui.same_line()
    if ui.button("Find Blender…", "Choose its folder, which holds a copy"):
        state.window.dialog = Action.IMPORT_WEIGHTS


def draw_notes(ui: Ui, state: ViewerState, canvas: Box) -> None:
    image, frame, offer = state.images.selected, state.frame, state.denoising.offer
    warnings = frame.diagnosis.warnings if frame and image and image.shows_warnings else ()
    if not (state.messages or warnings or offer):
        return
    margin_px = ui.px(_MARGIN_PX)
    width_px = min(canvas.width - 2 * margin_px, ui.px(_WIDEST_PX))
    room = Box(canvas.middle[0] - width_px / 2, canvas.y, width_px, canvas.height - margin_px)
    with ui.card("notes", room, down=1), ui.small():
        for line, message in enumerate(list(state.messages)):
            if _note(ui, f"note {line}", message.text, theme.MESSAGE_COLORS.get(message.level, theme.TEXT)):
                state.messages.remove(message)
        if warnings and image:
            more = f" The Source tab has {len(warnings) - 1} more." * (len(warnings) > 1)
            image.shows_warnings = not _note(ui, "close warnings", f"{warnings[0].rstrip('.')}.{more}", theme.WARNING)
        if offer:
            _offer(ui, state, offer)
