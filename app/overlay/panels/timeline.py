"""A sequence's transport, and under it a strip of each frame's mean brightness and warnings."""

import math
from typing import Any

import imgui

from ...state.geometry import Box
from ...state.viewer import Kind, ViewerState
from ...viewer.controls import play_or_pause, step_frames
from .. import theme
from ..theme import packed
from ..widgets import Ui

FRAME_RATES = (6, 12, 24, 25, 30, 60)
STRIP_PX = 34
_NARROWEST_BAR_PX = 2


def _position(state: ViewerState, sequence: Any) -> int:
    """In playback the source runs ahead of the picture, by the frames that are being denoised."""
    shown = state.result.shot.path if state.result else None
    return int(sequence.paths.index(shown) if sequence.playing and shown in sequence.paths else sequence.index)


def _transport(ui: Ui, state: ViewerState, sequence: Any) -> None:
    if ui.button("Pause" if sequence.playing else "Play", "Space", width_px=ui.px(60), name="Play"):
        play_or_pause(state)
    for label, count, tip in (("<", -1, "Previous frame (,)"), (">", 1, "Next frame (.)")):
        imgui.same_line()
        if ui.button(label, tip):
            step_frames(count, state)
    imgui.same_line()
    imgui.set_next_item_width(ui.px(88))
    if (index := ui.choice("rate", f"{sequence.fps:g} fps", [f"{rate} fps" for rate in FRAME_RATES])) is not None:
        sequence.fps = FRAME_RATES[index]
    imgui.same_line(spacing=ui.px(12))
    ui.text(f"{_position(state, sequence) + 1} / {len(sequence.paths)}")
    imgui.same_line(spacing=ui.px(12))
    shown, current = state.result.shot.path if state.result else None, sequence.path
    if current is None or shown is None or not sequence.pending:
        is_behind = current is not None and current != shown and not sequence.playing
        ui.text(f"{'showing ' * is_behind}{shown.name}" if shown else "", theme.MUTED, keep_end=True)
    else:
        ui.text(f"{current.name} is pending; showing {shown.name}", theme.WARNING)


def _bars(ui: Ui, box: Box, summaries: list[Any]) -> None:
    """Where frames outnumber the bars, a bar shows its brightest frame and any warning among them."""
    canvas, flag_px = imgui.get_window_draw_list(), ui.px(4)
    count = min(len(summaries), max(int(box.width // ui.px(_NARROWEST_BAR_PX)), 1))
    step_px = box.width / count

    def brightness(summary: Any) -> float:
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


def _strip(ui: Ui, state: ViewerState, sequence: Any) -> None:
    box, paths, known = ui.well("strip", ui.px(STRIP_PX)), list(sequence.paths), sequence.summaries
    if not paths:
        return
    summaries = [known.get(path) for path in paths]
    pointed = min(max(int((imgui.get_mouse_pos().x - box.x) / box.width * len(paths)), 0), len(paths) - 1)
    if imgui.is_item_active():
        sequence.playing = False
        if pointed != sequence.index:
            sequence.seek(pointed)
    elif imgui.is_item_hovered():
        summary = summaries[pointed]
        value = summary.mean_brightness if summary else None
        lines = [paths[pointed].name, "not read yet" if value is None else f"mean brightness {value:.4g}"]
        ui.tooltip("\n".join([*lines, *(summary.warnings if summary else ())]))
    _bars(ui, box, summaries)
    step_px = box.width / len(paths)
    left = box.x + _position(state, sequence) * step_px
    right = left + max(step_px, ui.px(3))
    imgui.get_window_draw_list().add_rect(left, box.y, right, box.bottom, packed(theme.ACCENT), thickness=ui.px(2))


def draw_timeline(ui: Ui, state: ViewerState, box: Box) -> None:
    if sequence := state.source_of(Kind.SEQUENCE):
        with ui.panel("timeline", box):
            _transport(ui, state, sequence)
            _strip(ui, state, sequence)
