"""The dialog that denoises a whole shot, the line that shows its progress meanwhile, and the question at quitting."""

import logging
from contextlib import nullcontext
from pathlib import Path

from ...images.formats.movie import is_movie
from ...state.actions import Action
from ...state.geometry import Box, dialog_room
from ...state.shot import ShotForm, ShotRun
from ...state.shot_command import command_line, denoises_alpha_anyway, objection, shot_arguments
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..widgets import Ui
from .denoiser import quality_choice

WIDTH_PX = 640
MOST_LISTED_WORDS = 40  # of the command line; Copy takes it all
_BUTTON_PX, _REMARKS_SHOWN = 96, 6


def _duration(time_s: float) -> str:
    minutes = round(time_s / 60)
    return (
        f"{max(round(time_s), 1)} s" if time_s < 90 else f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"
    )


def _progress_text(run: ShotRun) -> str:
    if run.is_cancelled:
        return "Stopping…"
    if run.total is None:
        return "Starting…"
    left = "working out the time left…" if run.left_s is None else f"about {_duration(run.left_s)} left"
    return f"{run.done} of {run.total} frames · {left}"


def _share_done(run: ShotRun) -> float:
    return min(run.done / run.total, 1) if run.total else 0


def _paths(ui: Ui, state: ViewerState, form: ShotForm) -> None:
    field_px = -ui.px(_BUTTON_PX + 6)
    ui.label("Frames")
    first, *others = form.inputs or ("None chosen",)
    (x, y), room_px = imgui.get_cursor_screen_pos(), ui.room_px + field_px
    more = f" and {len(others)} more" * bool(others)
    imgui.dummy(room_px, imgui.get_frame_height())
    ui.tip(first)
    ui.write(x, y + ui.px(4), ui.fitted(first, room_px - ui.width_of(more), keep_end=True) + more)
    imgui.same_line()
    if ui.button("Choose…", "A folder of frames, or one picture", width_px=ui.px(_BUTTON_PX), name="choose frames"):
        state.window.dialog = Action.SHOT_INPUT
    ui.label("Range", ui.px(170))
    form.frames = ui.field("range", form.frames)[1]
    imgui.same_line()
    ui.text("such as 1-100, 1-99x2 or 1,5-8; empty for all", theme.MUTED, wrap=True)
    ui.label("Make")
    if clicked := ui.segments(("A folder of frames", "A movie"), "A movie" if form.is_movie else "A folder of frames"):
        form.choose_output(movie=clicked == "A movie")
    ui.label("Save to", field_px)
    form.output = ui.field("output", form.output)[1]
    imgui.same_line()
    if ui.button("Choose…", width_px=ui.px(_BUTTON_PX), name="choose output"):
        state.window.dialog = Action.SHOT_OUTPUT


def _switches(ui: Ui, state: ViewerState, form: ShotForm) -> None:
    ui.label("Quality", ui.px(170))
    quality_choice(ui, state, "shot quality", "Auto: Best")
    ui.label("Also")
    tip = "Blend each frame with three on either side, so that it does not flicker"
    form.temporal = ui.checkbox("Temporal stability", form.temporal, tip)
    why_not = "A movie holds only the picture." * form.is_movie
    imgui.same_line(spacing=ui.px(16))
    tip = "Denoise every light pass of an EXR too, so that they still add up to the picture"
    if ui.checkbox("Light passes", has_passes := form.passes and not why_not, tip, why_not) != has_passes:
        form.passes = not has_passes
    imgui.same_line(spacing=ui.px(16))
    has_alpha = not why_not and (denoises_alpha_anyway(state) if form.alpha is None else form.alpha)
    if ui.checkbox("Alpha", has_alpha, "Denoise the alpha too, as for fur or smoke", why_not) != has_alpha:
        form.alpha = not has_alpha
    if form.is_movie:
        ui.note("The movie gets the view and the exposure that you see. One made earlier is replaced.")
    else:
        ui.note("Frames made earlier with these settings are kept, and others are replaced. A render never is.")


def _command(ui: Ui, state: ViewerState, line: str) -> None:
    imgui.separator()
    ui.label("Command")
    if ui.button("Copy", "To run the same in a terminal, or on a farm", width_px=ui.px(_BUTTON_PX)):
        state.request(Action.COPY, line)
    words = line.split(" ")
    half = MOST_LISTED_WORDS // 2
    ui.note(line if len(words) <= MOST_LISTED_WORDS else " ".join([*words[:half], "…", *words[-half:]]), theme.TEXT)
    imgui.separator()


def _remarks(ui: Ui, run: ShotRun) -> None:
    if run.outcome:
        ui.text(run.outcome.text, theme.MESSAGE_COLORS.get(run.outcome.level, theme.GOOD), wrap=True)
    if not run.remarks:
        return
    is_long = len(run.remarks) > _REMARKS_SHOWN // 2
    with imgui.begin_child("remarks", 0, _REMARKS_SHOWN * imgui.get_font_size()) if is_long else nullcontext():
        for remark in run.remarks:
            ui.note(remark.text, theme.MESSAGE_COLORS.get(remark.level, theme.MUTED))


def _running(ui: Ui, state: ViewerState, run: ShotRun) -> None:
    ui.text(_progress_text(run))
    imgui.dummy(ui.room_px, ui.px(8))
    ui.progress_bar(ui.mark("shot progress"), _share_done(run))
    _remarks(ui, run)
    _command(ui, state, run.command_line)
    if ui.button("Hide", "It goes on in the background", width_px=ui.px(_BUTTON_PX), fill=theme.ACCENT_FILL):
        state.shot.is_shown = False
    imgui.same_line()
    if ui.button(
        "Cancel", width_px=ui.px(_BUTTON_PX), name="cancel shot", why_not="It is stopping." * run.is_cancelled
    ):
        state.request(Action.CANCEL_SHOT)


def _result_of(run: ShotRun) -> Path | None:
    """What the viewer can open."""
    has_frames = run.done or (run.outcome and run.outcome.level == logging.INFO)
    return run.output if has_frames and not is_movie(run.output) else None


def _form(ui: Ui, state: ViewerState, form: ShotForm) -> None:
    _paths(ui, state, form)
    _switches(ui, state, form)
    if problem := objection(form):
        ui.text(problem, theme.WARNING, wrap=True)
    else:
        _command(ui, state, command_line(shot_arguments(state, form)))
    if run := state.shot.run:
        _remarks(ui, run)
    if ui.button("Start", width_px=ui.px(_BUTTON_PX), fill=theme.ACCENT_FILL, why_not=problem):
        state.request(Action.START_SHOT)
    imgui.same_line()
    if ui.button("Close", width_px=ui.px(_BUTTON_PX), name="close shot"):
        state.shot.is_shown = False
    if run and (result := _result_of(run)):
        imgui.same_line()
        if ui.button("Open the result"):
            state.shot.is_shown = False
            state.request(Action.OPEN, [result])


def draw_shot(ui: Ui, state: ViewerState, canvas: Box) -> None:
    shot, window = state.shot, state.window
    if window.asks_to_quit:
        with ui.card("quit", dialog_room(state, 420), down=0.4, is_dialog=True):
            ui.text(
                "A shot is being denoised. If you quit, it stops: finished frames are kept, but no movie.", wrap=True
            )
            state.quit |= ui.button("Stop it and quit", fill=theme.RECORDING)
            imgui.same_line()
            window.asks_to_quit = not ui.button("Go on", width_px=ui.px(_BUTTON_PX))
    elif shot.is_shown and shot.form and window.show_overlay and not window.dialog:
        top = Box(0, canvas.y + ui.px(24), *window.size_px)
        with ui.card("shot", dialog_room(state, WIDTH_PX).clipped(top), down=0, is_dialog=True):
            with imgui.font(ui.fonts.title):
                ui.text("Denoise shot")
            if shot.run and shot.is_running:
                _running(ui, state, shot.run)
            else:
                _form(ui, state, shot.form)


def draw_shot_summary(ui: Ui, state: ViewerState, bar: Box) -> None:
    """At the right end of the menu bar. A click brings the dialog back."""
    if not (run := state.shot.run) or not state.shot.is_running:
        return
    with ui.small():
        text = ui.fitted(f"Shot: {_progress_text(run)}", ui.room_px - ui.px(20))
        width_px = ui.width_of(text)
        imgui.set_cursor_pos_x(bar.right - width_px - ui.px(10))
        if imgui.invisible_button("shot summary", width_px, bar.height):
            state.request(Action.PLAN_SHOT)
        box = ui.mark("shot summary")
        ui.tip("Click for details, or to cancel")
        ui.write(box.x, bar.y + ui.px(3), text, theme.ACCENT)
        ui.progress_bar(Box(box.x, bar.y + ui.px(19), width_px, ui.px(3)), _share_done(run))
