"""The reference, the errors against it, and for the tracer their fall with samples."""

import math
from functools import cache

from ...measure.quality.flip import flip_missing
from ...sources.source import HasCamera, Renders
from ...state import needs
from ...state.actions import Action
from ...state.compare import ErrorPoint, Scores
from ...state.viewer import ViewerState, size_of
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .captions import SIDE_COLORS, WORKING, psnr_text, side_names

PLOT_PX = 120
_MEASURES = ("PSNR", "rel. MSE", "FLIP", "HDR-FLIP")
_flip_missing = cache(flip_missing)


def _reference(ui: Ui, state: ViewerState) -> None:
    ui.heading("Reference")
    if state.compare.reference:
        ui.text(state.compare.reference.name, keep_end=True)
        ui.tip("Hold Shift to see it.")
    else:
        ui.note(
            "Load a clean render, or pin what is shown (another model, or the converged tracer), to measure against it."
        )
    width_px = ui.share_px(2)
    if ui.button("Pin denoised", "The result as it is now (P)", width_px=width_px, why_not=needs.result(state)):
        state.request(Action.PIN_REFERENCE, "denoised")
    imgui.same_line()
    if ui.button("Pin noisy", "The source frame as it is (Shift+P)", width_px=width_px, why_not=needs.result(state)):
        state.request(Action.PIN_REFERENCE, "noisy")
    if ui.button("Load…", "Ctrl+Shift+O", width_px=width_px):
        state.window.dialog = Action.LOAD_REFERENCE
    if state.compare.reference:
        imgui.same_line()
        if ui.button("Clear", width_px=width_px):
            state.request(Action.CLEAR_REFERENCE)


def _figures(state: ViewerState, scores: Scores | None) -> list[str]:
    if scores is None or (measurement := state.compare.measurement) is None:
        return [WORKING] * len(_MEASURES)
    flip, hdr_flip = ("" if value is None else f"{value:.4f}" for value in (scores.flip, scores.hdr_flip))
    return [psnr_text(scores), f"{scores.rel_mse:.4g}", flip, hdr_flip if measurement.has_hdr_flip else WORKING]


def _scores(ui: Ui, state: ViewerState) -> None:
    ui.heading("Error")
    names = side_names(state) if state.usable_reference else ("A against B",)
    columns = [[name, *_figures(state, scores)] for name, scores in zip(names, state.scores, strict=False)]
    with ui.small():
        for row, measure in enumerate(("", *_MEASURES)):
            (x, y), room_px = imgui.get_cursor_screen_pos(), ui.room_px
            ui.text(measure, theme.MUTED)
            for share, color, cells in zip((0.64, 1.0), SIDE_COLORS, columns, strict=False):
                ui.write(x + share * room_px, y, cells[row], theme.TEXT if row else color, align=1)
    if missing := _flip_missing():
        ui.note(missing)
    else:
        tip = "FLIP for each pixel: brighter is worse (M)"
        state.compare.error_map = ui.checkbox("Show the error map", state.compare.error_map, tip)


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
    reference, frame, against = state.compare.reference, state.frame, state.compare.against
    if reference and state.shows_denoised_pass:
        ui.note("The reference is of the whole picture, so a pass is not measured against it.")
    elif reference and frame and state.usable_reference is None:
        sizes = f"{size_of(reference)} and this picture {size_of(frame)}"
        ui.note(f"The reference is {sizes}, so they cannot be compared.", theme.WARNING)
    if state.usable_reference or (against and not state.sides[1].problem):
        _scores(ui, state)
    if state.usable_reference and state.can(Renders) and not against:
        ui.heading("PSNR in dB against samples")
        with ui.small():
            _plot(ui, state.compare.error_curve)
        if ui.button("Restart from one sample", "F5", width_px=ui.room_px):
            if source := state.can(HasCamera):
                source.paused = False
            state.request(Action.RELOAD)
