"""Fills in the form of "Denoise shot…" from the selected image, or from paths that the user has chosen."""

import os
from dataclasses import replace
from pathlib import Path

from ..images.sequences.numbering import Pattern, describe
from ..sources.source import HasLayers, HasTimeline, ReadsFiles
from ..state.shot import ShotForm
from ..state.viewer import ViewerState
from .options import ViewOptions

OUTPUT_FOLDER = "denoised"


def _range_of(timeline: HasTimeline) -> str:
    """Just the frames of its loop, so that a gap is no failure."""
    numbers = [timeline.files[index].number for index in timeline.loop]
    known = [number for number in numbers if number is not None]
    if len(known) < len(numbers):
        return ""
    if len(known) > 2 and (step := known[1] - known[0]) > 1 and known == list(range(known[0], known[-1] + 1, step)):
        return f"{known[0]}-{known[-1]}x{step}"
    return describe(known)


def _form_for(inputs: tuple[str, ...], options: ViewOptions) -> ShotForm:
    flags = {"--weights": options.weights and options.weights.absolute(), "--threads": options.threads}
    form = ShotForm(inputs, reading=options.reading)
    form.launch_flags = tuple(word for flag, value in flags.items() if value for word in (flag, str(value)))
    if inputs:
        path = Path(inputs[0])
        pattern, is_folder = Pattern.parse(path), os.path.isdir(path)  # noqa: PTH112 (never raises)
        form.folder, form.temporal = path if is_folder else path.parent, is_folder or not os.path.lexists(path)
        form.stem = (pattern.head if pattern else path.stem).strip("._- ") or form.stem
        form.output = str(form.folder / OUTPUT_FOLDER)
    return form


def plan_shot(state: ViewerState, options: ViewOptions, output: Path | None) -> None:
    """Opens the form. For the frames that it last had, it keeps what the user chose."""
    shot, files, timeline, layered = state.shot, state.can(ReadsFiles), state.can(HasTimeline), state.can(HasLayers)
    shot.is_shown = state.window.show_overlay = True
    if shot.is_running:
        return
    if shot.form is None or (files and files.batch_inputs != shot.form.inputs):
        shot.form, shot.run = _form_for(files.batch_inputs if files else (), options), None
        if timeline:
            shot.form.temporal = len(timeline.files) > 1 and state.denoising.temporal is not False
    form = shot.form
    if timeline:
        loop = _range_of(timeline)
        form.frames = form.frames if loop == form.loop else loop
        form.loop, form.fps = loop, timeline.fps
    if files and layered:
        form.reading = layered.options
    if output:
        form.output = str(output)


def choose_shot_input(state: ViewerState, options: ViewOptions, path: Path) -> None:
    if (old := state.shot.form) and not state.shot.is_running:
        state.shot.form = replace(_form_for((str(path),), options), passes=old.passes, alpha=old.alpha)
        state.shot.run = None


def choose_shot_output(state: ViewerState, path: Path) -> None:
    if form := state.shot.form:
        form.output = str(path)
