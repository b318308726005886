"""A sequence's transport, and under it a strip of each frame's mean brightness and warnings, and of what is cached."""

import math
from itertools import groupby

from ...sources.source import FrameSummary, HasTimeline, ReadsFiles
from ...state.commands import play_or_pause, scrub_to, step_frames, toggle_in_point, toggle_out_point
from ...state.geometry import Box
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui

FRAME_RATES = (6, 12, 23.976, 24, 25, 29.97, 30, 48, 50, 60)
STRIP_PX = 34
_NARROWEST_BAR_PX = 2


def _transport(ui: Ui, state: ViewerState, timeline: HasTimeline) -> None:
    if ui.button("Pause" if timeline.playing else "Play", "Space", width_px=ui.px(60), name="Play"):
        play_or_pause(state)
    for label, count, tip in (("<", -1, "Previous frame (,)"), (">", 1, "Next frame (.)")):
        imgui.same_line()
        if ui.button(label, tip):
            step_frames(state, count)
    for label, point, toggle, key in (
        ("In", timeline.in_point, toggle_in_point, "Shift+Home"),
        ("Out", timeline.out_point, toggle_out_point, "Shift+End"),
    ):
        imgui.same_line()
        tip = f"Put the {label.lower()} point on this frame, or take it away ({key})"
        if ui.button(label, tip, fill=None if point is None else theme.ACCENT_FILL):
            toggle(state)
    imgui.same_line()
    imgui.set_next_item_width(ui.px(110))
    if (index := ui.choice("rate", f"{timeline.fps:g} fps", [f"{rate} fps" for rate in FRAME_RATES])) is not None:
        timeline.fps = FRAME_RATES[index]
    imgui.same_line(spacing=ui.px(12))
    ui.text(f"{timeline.index + 1} / {len(timeline.files)}")
    imgui.same_line(spacing=ui.px(12))
    shown, current, files = state.frame and state.frame.origin.path, timeline.path, state.can(ReadsFiles)
    if current and shown and files and files.pending:
        ui.text(f"{current.name} is pending; showing {shown.name}", theme.WARNING, keep_end=True)
    else:
        is_behind = current not in (None, shown) and not timeline.playing
        ui.text(f"{'showing ' * is_behind}{shown.name}" if shown else "", theme.MUTED, keep_end=True)


def _bars(ui: Ui, box: Box, summaries: list[FrameSummary | None]) -> None:
    """Where frames outnumber the bars, a bar shows its brightest frame and any warning among them."""
    canvas, flag_px = imgui.get_window_draw_list(), ui.px(4)
    count = min(len(summaries), max(int(box.width // ui.px(_NARROWEST_BAR_PX)), 1))
    step_px = box.width / count

    def brightness(summary: FrameSummary | None) -> float:
        value = summary.mean_brightness if summary else None
        return value if value is not None and math.isfinite(value) else 0.0

    peak = max(*map(brightness, summaries), 1e-12) * 1.1
    for bar in range(count):
        group = summaries[bar * len(summaries) // count : (bar + 1) * len(summaries) // count]
        left = box.x + bar * step_px
        right = left + step_px - min(step_px // 5, ui.px(2))
        height_px = max(map(brightness, group)) / peak * (box.height - flag_px - ui.px(4))
        canvas.add_rect_filled(left, box.bottom - height_px, right, box.bottom, packed(theme.MUTED, 0.45))
        if any(summary and summary.warnings for summary in group):
            canvas.add_rect_filled(left, box.y, right, box.y + flag_px, packed(theme.WARNING))


def _strip(ui: Ui, state: ViewerState, timeline: HasTimeline) -> None:
    box, paths = ui.well("strip", ui.px(STRIP_PX)), [file.path for file in timeline.files]
    if not paths:
        return
    pointed = min(max(int((imgui.get_mouse_pos()[0] - box.x) / box.width * len(paths)), 0), len(paths) - 1)
    if imgui.is_item_active():
        scrub_to(state, pointed)
    elif imgui.is_item_hovered():
        summary = timeline.summary(paths[pointed])
        value = summary.mean_brightness if summary else None
        lines = [paths[pointed].name, "not read yet" if value is None else f"mean brightness {value:.4g}"]
        lines += ["cached"] * (paths[pointed] in state.playback.cached)
        ui.tooltip("\n".join([*lines, *(summary.warnings if summary else ())]))
    _bars(ui, box, list(map(timeline.summary, paths)))
    canvas, step_px, start = imgui.get_window_draw_list(), box.width / len(paths), 0

    def fill(first: int, end: int, top: float, color: int) -> None:
        canvas.add_rect_filled(box.x + first * step_px, top, box.x + end * step_px, box.bottom, color)

    for is_cached, run in groupby(path in state.playback.cached for path in paths):
        end = start + len(list(run))
        if is_cached:
            fill(start, end, box.bottom - ui.px(4), packed(theme.GOOD))
        start = end
    for first, end in ((0, timeline.loop.start), (timeline.loop.stop, len(paths))):
        fill(first, end, box.y, packed(theme.WELL, 0.75))
    left = box.x + timeline.index * step_px
    canvas.add_rect(left, box.y, left + max(step_px, ui.px(3)), box.bottom, packed(theme.ACCENT), thickness=ui.px(2))


def draw_timeline(ui: Ui, state: ViewerState, box: Box) -> None:
    if timeline := state.can(HasTimeline):
        with ui.panel("timeline", box):
            _transport(ui, state, timeline)
            _strip(ui, state, timeline)
