"""The reference, the errors against it, and for the tracer their fall with samples."""

import math

import imgui

from ...state.viewer import Action, ErrorPoint, Kind, ViewerState
from .. import theme
from ..theme import packed
from ..widgets import Ui
from .captions import psnr_text

PLOT_PX = 190


def _reference(ui: Ui, state: ViewerState) -> None:
    ui.heading("Reference")
    if state.reference:
        ui.text(state.reference.name, keep_end=True)
    else:
        ui.note(
            "Load a clean render, or pin what is shown (another model, or the converged tracer), to measure against it."
        )
    width_px = ui.share_px(2)
    if ui.button("Pin denoised", "P", width_px=width_px):
        state.request(Action.PIN_REFERENCE, "denoised")
    imgui.same_line()
    if ui.button("Pin noisy", "The source frame as it is (Shift+P)", width_px=width_px):
        state.request(Action.PIN_REFERENCE, "noisy")
    if ui.button("Load…", "Ctrl+Shift+O", width_px=width_px):
        state.dialog = Action.LOAD_REFERENCE
    if state.reference:
        imgui.same_line()
        if ui.button("Clear", width_px=width_px):
            state.request(Action.CLEAR_REFERENCE)


def _scores(ui: Ui, state: ViewerState) -> None:
    ui.heading("Error")
    scores, room_px = state.scores, ui.room_px
    rows = [("", "PSNR", "FLIP", theme.MUTED)]
    for name, color in (("Noisy", theme.NOISY), ("Denoised", theme.ACCENT)):
        half = getattr(scores, name.lower(), None)
        rows.append((name, psnr_text(half.psnr_db), f"{half.flip:.4f}", color) if half else (name, "…", "…", color))
    for name, psnr, flip, color in rows:
        x, y = imgui.get_cursor_screen_pos()
        ui.text(name, color)
        for share, cell in ((0.68, psnr), (1.0, flip)):
            ui.write(x + share * room_px, y, cell, theme.TEXT if name else theme.MUTED, align=1)
    state.error_map = ui.checkbox("Show the error map", state.error_map, "FLIP for each pixel: brighter is worse (M)")
    ui.note("Hold Shift to see the reference.")


def _plot(ui: Ui, curve: list[ErrorPoint]) -> None:
    box, canvas = ui.well("error plot", ui.px(PLOT_PX)), imgui.get_window_draw_list()
    series = {
        theme.NOISY: [(point.samples, point.noisy_db) for point in curve if point.noisy_db is not None],
        theme.ACCENT: [(point.samples, point.denoised_db) for point in curve if point.denoised_db is not None],
    }
    values_db = [value for points in series.values() for _, value in points]
    if not values_db:
        return
    step_db = 5 * math.ceil((max(values_db) - min(values_db) + 1) / 25)
    low_db, high_db = (int(value // step_db) * step_db for value in (min(values_db), max(values_db) + step_db))
    octaves, line_px = max(math.ceil(math.log2(curve[-1].samples)), 4), imgui.get_font_size()
    left, right, top, bottom = (
        box.x + ui.px(28),
        box.right - ui.px(18),
        box.y + line_px,
        box.bottom - line_px - ui.px(8),
    )

    def place(samples: float, value_db: float) -> tuple[float, float]:
        across, up = math.log2(samples) / octaves, (value_db - low_db) / (high_db - low_db)
        return left + across * (right - left), bottom - up * (bottom - top)

    for value_db in range(low_db, high_db + 1, step_db):
        y = place(1, value_db)[1]
        canvas.add_line(left, y, right, y, packed(theme.LINE))
        ui.write(left - ui.px(6), y - line_px / 2, str(value_db), theme.MUTED, align=1)
    for octave in range(0, octaves + 1, math.ceil(octaves / 6)):
        ui.write(place(2**octave, low_db)[0], bottom + ui.px(4), str(2**octave), theme.MUTED, align=0.5)
    for color, points in series.items():
        placed = [place(*point) for point in points]
        ui.curve(placed, color)
        for x, y in placed[-1:]:
            canvas.add_circle_filled(x, y, ui.px(3), packed(color))


def draw_compare(ui: Ui, state: ViewerState) -> None:
    _reference(ui, state)
    reference, result = state.reference, state.result
    if reference is None or result is None:
        return
    if state.usable_reference is None:
        sizes = f"{reference.width}x{reference.height} and this picture {result.frame.width}x{result.frame.height}"
        ui.note(f"The reference is {sizes}, so they cannot be compared.", theme.WARNING)
        return
    _scores(ui, state)
    if state.source_of(Kind.TRACER):
        ui.heading("PSNR in dB against samples")
        with ui.small():
            _plot(ui, state.error_curve)
        if ui.button("Restart from one sample", "F5", width_px=ui.room_px):
            state.paused = False
            state.request(Action.RELOAD)
