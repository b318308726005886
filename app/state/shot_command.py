"""The `grainless denoise` command that the shot's form stands for. The viewer runs it, and shows it to be copied."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence

from ...gpu.models import BEST, REALTIME
from ..images.formats.precheck import is_image_name
from ..images.sequences.numbering import FrameRange
from .shot import ShotForm
from .viewer import ViewerState

_READING_FLAGS = ("color", "albedo", "normal", "transfer", "wrap")


def denoises_alpha_anyway(state: ViewerState) -> bool:
    return state.denoising.quality in (None, BEST)


def objection(form: ShotForm) -> str:
    """Why it cannot start, as far as the form alone can tell."""
    if not form.inputs:
        return "Choose the frames to denoise."
    if not form.output.strip():
        return "Say where to save them."
    try:
        if form.frames.strip():
            FrameRange.parse(form.frames)
    except ValueError as error:
        return f"{error}."
    return ""


def _movie_flags(state: ViewerState, form: ShotForm) -> Iterator[str]:
    view = state.view.color_view
    for flag, name in (("--view", view.view), ("--look", view.look), ("--input-space", view.input_space)):
        yield from (flag, name) if name else ()
    if stops := state.view.tone.exposure_stops:
        yield from ("--exposure", f"{stops:.3g}")
    if form.fps:
        yield from ("--fps", f"{form.fps:g}")


def _file_flags(state: ViewerState, form: ShotForm) -> Iterator[str]:
    if form.passes:
        yield "--passes"
    if form.alpha not in (None, denoises_alpha_anyway(state)):
        yield "--denoise-alpha" if form.alpha else "--no-denoise-alpha"
    # So that starting again after Cancel goes on where it stopped. Other settings make a frame out of date.
    yield "--skip-existing"


def shot_arguments(state: ViewerState, form: ShotForm) -> list[str]:
    chosen, output = state.denoising, form.output_path
    # With the slash, a folder may have a dot in its name.
    arguments = ["denoise", *form.inputs, "-o", f"{output}{'/' * (not (form.is_movie or is_image_name(output.name)))}"]
    valued = {"frames": form.frames.replace(" ", ""), "quality": chosen.quality}
    valued |= {"backend": chosen.backend.removeprefix("auto")}
    valued |= {name: getattr(form.reading, name) for name in _READING_FLAGS}
    arguments += [word for name, value in valued.items() if value for word in (f"--{name}", value)]
    arguments += ["--temporal"] * form.temporal
    arguments += ["--prefilter"] * (chosen.prefilter and chosen.quality != REALTIME)
    return [*arguments, *form.launch_flags, *(_movie_flags if form.is_movie else _file_flags)(state, form)]


def _for_powershell(word: str) -> str:
    """It takes curly quotes for straight ones."""
    is_plain = re.fullmatch(r"[\w./\\:-]+", word)
    return word if is_plain else "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def command_line(arguments: Sequence[str], platform: str = sys.platform) -> str:
    return " ".join(map(_for_powershell if platform == "win32" else shlex.quote, ("grainless", *arguments)))
