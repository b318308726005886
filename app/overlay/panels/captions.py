"""What is drawn on the canvas itself: captions above the panes, the wipe, window borders and marks on faulty pixels."""

from typing import Any

import numpy as np

from ...sources.source import Converges
from ...state.compare import Scores
from ...state.contents import ERRORS, GUIDE_OF, SIDES, Content, layers_of
from ...state.geometry import CAPTION_PX, Box, Pane, panes, regions, wipe_x
from ...state.inspection import SIGNED_SPAN
from ...state.results import Result
from ...state.view import Coloring
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .pass_list import short_names

MOST_RINGS = 200
WORKING = "working out…"
_NAMES = {
    Content.ALBEDO: "Albedo",
    Content.NORMAL: "Normal",
    Content.DIFFERENCE: "Difference",
    Content.REFERENCE: "Reference",
    Content.REJECTED: "History rejected",
    Content.FEATURES: "Feature maps",
}
SIDE_COLORS = (theme.NOISY, theme.ACCENT)


def side_names(state: ViewerState) -> tuple[str, str]:
    return ("A", "B") if state.compare.against else ("Noisy", "Denoised")


def psnr_text(scores: Scores) -> str:
    if scores.psnr_db is not None:
        return f"{scores.psnr_db:.2f} dB"
    return "identical" if scores.identical else "same in 0 to 1"


def _how_denoised(result: Result, *, is_busy: bool) -> list[str]:
    if result.denoised is None:
        return ["failed, so this is the noisy frame" if result.settings else "denoising…"]
    if result.info is None:
        return ["data, so not denoised" if result.frame.is_data else "already denoised"]
    return [result.info.title, "temporal" * result.is_temporal, "updating…" * is_busy]


def _side_detail(state: ViewerState, index: int) -> list[str]:
    """What matters least comes first, and is the first to go from a narrow caption."""
    side, against, scores = state.sides[index], state.compare.against, state.scores[index]
    if side.problem or side.result is None:
        return []
    frame, parts = side.result.frame, []
    if against and against.image is not state.images.selected:
        parts.append(frame.name)
    if state.shows_denoised_pass:
        parts.append(_pass_name(state))
    if side.is_denoised:
        parts += _how_denoised(side.result, is_busy=state.is_busy)
    elif against:
        parts.append("Noisy")
    elif frame.live.samples:
        parts.append(f"{frame.live.samples} sample{'s' * (frame.live.samples > 1)}")
    elif frame.live.averaged_frames > 1:
        parts.append(f"mean of {frame.live.averaged_frames} frames")
    elif not parts:
        parts.append(frame.origin.roles.get("color", ""))
    if not side.is_denoised and not against and (source := state.can(Converges)) and source.has_converged:
        parts.append("done")
    if state.usable_reference:
        parts.append(psnr_text(scores) if scores else WORKING)
    return parts


def _pass_name(state: ViewerState) -> str:
    assert state.shown_pass is not None and state.frame is not None
    return short_names([state.shown_pass.name, state.frame.origin.roles.get("color", "")])[0]


def _words(state: ViewerState, content: Content) -> tuple[str, list[str]]:
    """A pane's name, and what is said after it."""
    names, features, result, shown = side_names(state), state.inspection.features, state.result, state.shown_pass
    assert result is not None
    if content in SIDES:
        return names[SIDES.index(content)], _side_detail(state, SIDES.index(content))
    if content in ERRORS:
        scores, whose = state.scores[ERRORS.index(content)], names[ERRORS.index(content)]
        mean = f"mean {scores.flip:.4f}" if scores and scores.flip is not None else ""
        return "FLIP error", [whose if state.usable_reference else "A against B", mean]
    details = []
    match content:
        case Content.LAYER if shown:
            is_fitted = shown.coloring is Coloring.RANGE and shown.span != SIGNED_SPAN
            return _pass_name(state), ["black is {:.4g}, white {:.4g}".format(*shown.span) * is_fitted]
        case Content.ALBEDO | Content.NORMAL if GUIDE_OF[content] not in result.frame.buffers:
            details = ["none in this frame"]
        case Content.DIFFERENCE:
            details = [_pass_name(state) if shown else "", "|B - A|" if state.compare.against else "|denoised - noisy|"]
        case Content.REFERENCE if state.compare.reference:
            details = [state.compare.reference.name]
        case Content.REJECTED:
            details = ["bright is where" if result.rejected else "only for a live source, with Temporal on (T)"]
        case Content.FEATURES if features:
            which = f"{features.shape[2]} channels" if features.channel is None else f"channel {features.channel}"
            details = [features.layer, which, "Esc goes back"]
    return _NAMES[content], details


def _problem(state: ViewerState, content: Content) -> str | None:
    """Why the pane is empty."""
    if content is Content.LAYER:
        return state.shown_pass.problem if state.shown_pass else None
    a, b = (side.problem for side in state.sides)
    return {Content.A: a, Content.B: b, Content.DIFFERENCE: a or b}.get(content)


def _explain(ui: Ui, index: int, clip: Box, problem: str) -> None:
    width_px = min(ui.width_of(problem) + ui.px(24), clip.width - ui.px(48))
    if width_px > ui.px(60):
        with ui.card(f"problem {index}", Box(clip.middle[0] - width_px / 2, clip.y, width_px, clip.height), down=0.5):
            ui.text(problem, theme.WARNING, wrap=True)


def _caption(ui: Ui, state: ViewerState, pane: Pane, strip: Box, align: float, canvas: Any) -> None:
    (name, details), gap_px = _words(state, pane.content), ui.px(8)
    name, details = ui.fitted(name, strip.width - 2 * gap_px, keep_end=True), list(filter(None, details))
    whole, room_px = " · ".join(details), strip.width - ui.width_of(name) - 3 * gap_px
    while len(details) > 1 and ui.width_of(" · ".join(details)) > room_px:
        del details[0]
    detail = ui.fitted(" · ".join(details), room_px, keep_end=True)
    width_px = ui.width_of(name) + (gap_px + ui.width_of(detail) if detail else 0)
    x = strip.x + gap_px + align * (strip.width - 2 * gap_px - width_px)
    y = strip.middle[1] - imgui.get_font_size() / 2
    color = dict(zip(SIDES, SIDE_COLORS, strict=True)).get(pane.content, theme.TEXT)
    ui.write(ui.write(x, y, name, color, on=canvas) + gap_px, y, detail, theme.MUTED, on=canvas)
    ui.controls[f"caption {pane.content.name}"] = box = Box(x, strip.y, width_px, strip.height)
    side = state.sides[SIDES.index(pane.content)] if pane.content in SIDES else None
    model = side.result.model if side and side.result and side.is_denoised else None
    tip = "\n".join(filter(None, [whole * (whole != detail), model and f"Weights: {model}"]))
    if tip and (pointer := state.window.pointer_px) and box.contains(*pointer):
        ui.tip_at((box.x, box.y), tip)


def _borders_and_marks(ui: Ui, state: ViewerState, pane: Pane, canvas: Any) -> None:
    canvas.push_clip_rect(pane.clip.x, pane.clip.y, pane.clip.right, pane.clip.bottom)
    if pane.display != pane.data:
        box = pane.display
        canvas.add_rect(box.x, box.y, box.right, box.bottom, packed(theme.MUTED), thickness=ui.px(1))
    frame = layers_of(state, pane.content).frame
    if state.view.mark_faults and frame and frame.diagnosis.faults is not None and pane.content in SIDES:
        # One pixel is lost when the picture is shrunk, so a few are ringed as well as coloured.
        faults = np.flatnonzero(frame.diagnosis.faults)
        for row, column in (divmod(int(index), frame.width) for index in faults[:: len(faults) // MOST_RINGS + 1]):
            x, y = pane.data.x + (column + 0.5) * pane.pixel_width, pane.data.y + (row + 0.5) * pane.zoom
            canvas.add_circle(x, y, ui.px(7) + pane.zoom * 0.7, packed(theme.FAULT), 16, ui.px(1.5))
    canvas.pop_clip_rect()


def _wipe(ui: Ui, x: float, picture: Box, canvas: Any) -> None:
    y, radius_px, arrow_px = picture.middle[1], ui.px(12), ui.px(4)
    canvas.add_rect_filled(x - ui.px(1), picture.y, x + ui.px(1), picture.bottom, packed(theme.TEXT, 0.9))
    canvas.add_circle_filled(x, y, radius_px, packed(theme.TEXT), 24)
    for side in (-1, 1):
        base, point = x + side * ui.px(3), x + side * ui.px(8)
        canvas.add_triangle_filled(base, y - side * arrow_px, point, y, base, y + side * arrow_px, packed(theme.WELL))
    ui.controls["wipe"] = Box(x - radius_px, y - radius_px, 2 * radius_px, 2 * radius_px)


def draw_captions(ui: Ui, state: ViewerState) -> None:
    canvas, area, shown = imgui.get_background_draw_list(), regions(state).canvas, panes(state)
    canvas.push_clip_rect(area.x, area.y, area.right, area.bottom)
    wipe_px = wipe_x(shown)
    for index, pane in enumerate(shown):
        strip = Box(pane.area.x, pane.area.y - ui.px(CAPTION_PX), pane.area.width, ui.px(CAPTION_PX))
        if wipe_px is None:
            _caption(ui, state, pane, strip, 0.5, canvas)
        else:
            half = Box(strip.x + index * strip.width / 2, strip.y, strip.width / 2, strip.height)
            _caption(ui, state, pane, half, index, canvas)
        _borders_and_marks(ui, state, pane, canvas)
        if problem := _problem(state, pane.content):
            _explain(ui, index, pane.clip, problem)
    if wipe_px is not None:
        _wipe(ui, wipe_px, shown[0].area, canvas)
    canvas.pop_clip_rect()
