"""`grainless denoise`: files and sequences in, denoised files out."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

import click

from ...gpu import Denoiser
from ...gpu.backends import unused_gpu_hint
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ..batch.loader import Loader
from ..batch.outputs import Files, Movie
from ..batch.pipeline import Pipeline
from ..batch.plan import Plan, Request, make_plan
from ..batch.resume import Resume, settings_digest
from ..denoising.recipe import Recipe
from ..images.formats.frame_rate import parse_rate
from ..images.formats.movie import check_movie
from ..images.formats.overwriting import Guard
from ..images.formats.view_transforms import PICTURE_SUFFIXES, ViewTransform
from ..images.options import ReadOptions
from ..images.sequences.numbering import FrameRange, Shard
from ..signals import stopping_like_ctrl_c
from ..temporal import optical_flow
from ..temporal.align import FLOW
from .batch_report import BatchReport
from .batch_runs import run_movie, run_once, run_watch, undone
from .options import denoiser_options, overwrite_option, prefilter_option
from .read_options import read_options

_Value = TypeVar("_Value")


def _parsed(parse: Callable[[str], _Value]) -> Callable[[click.Context, click.Parameter, str | None], _Value | None]:
    def callback(context: click.Context, parameter: click.Parameter, text: str | None) -> _Value | None:
        try:
            return None if text is None else parse(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _positive(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)) and 1e-30 < number < 1e30:
            return number
    raise ValueError(f"{text!r} is not a positive number")


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) <= 1:
            return number
    raise ValueError(f"{text!r} is not a share from 0 to 1, such as 0.2")


@click.command("denoise")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="OUTPUT", required=True, help="A file, a folder, a pattern with ####, or a movie."
)
@read_options
@denoiser_options
@click.option(
    "--frames", metavar="RANGE", callback=_parsed(FrameRange.parse), help="Such as 950-1202, 1-99x2 or 1,5-8."
)
@click.option("--shard", metavar="I/N", callback=_parsed(Shard.parse), help="Take every Nth frame; I runs from 1 to N.")
@click.option("--skip-existing", is_flag=True, help="Resume: leave frames whose output is whole and up to date.")
@overwrite_option
@click.option("--watch", is_flag=True, help="Follow a running render, until Ctrl-C or until --frames are all done.")
@click.option(
    "--idle-timeout", metavar="SECONDS", callback=_parsed(_positive), help="End a watch after this long idle."
)
@click.option("--temporal", is_flag=True, help="Blend each frame with three either side, so that it does not flicker.")
@click.option("--motion", metavar="LAYER|FILE|flow|none", help="The motion for --temporal. Default: found by name.")
@click.option("--passes", is_flag=True, help="Denoise every light pass too, so that they still add up to the beauty.")
@click.option("--keep-noisy", is_flag=True, help="Keep the original beauty as the layer Noisy Image.")
@click.option("--mix", metavar="X", default="0", callback=_parsed(_share), help="Blend this share of the noise back.")
@click.option("--view", "view_name", metavar="NAME", help="Bake this OpenColorIO view into a picture or a movie.")
@click.option("--look", metavar="NAME", default="", help="A look for that view, such as 'AgX - Punchy'.")
@click.option("--input-space", metavar="NAME", default="", help="The colour space that the view takes the render in.")
@click.option("--exposure", "stops", metavar="STOPS", type=float, help="Brighten such a picture or movie first.")
@click.option("--fps", metavar="N", callback=_parsed(parse_rate), help="A movie's rate. Default: the header's, or 24.")
@prefilter_option
@click.option("--clean-guides", is_flag=True, help="The guides are already free of noise.")
@click.option(
    "--denoise-alpha/--no-denoise-alpha",
    "alpha",
    default=None,
    help="Denoise the alpha, or leave it. Default: best denoises it where it is noisy.",
)
@click.option(
    "--layer", "layers", metavar="LAYER", multiple=True, help="Denoise this colour layer too. May be repeated."
)
@click.option(
    "--kind",
    type=click.Choice(["color", "lightmap", "directional"]),
    default="color",
    help="A camera's image (the default), an HDR lightmap, or a directional lightmap in [-1, 1].",
)
@click.option("--lock-exposure", is_flag=True, help="Use the first frame's exposure for its whole sequence.")
@click.option("--exposure-scale", metavar="X", callback=_parsed(_positive), help="Use this exposure for every frame.")
@click.option("--tell-progress", is_flag=True, hidden=True, help="For the viewer, which draws the progress bar.")
def command(
    inputs: tuple[str, ...],
    output: str,
    options: ReadOptions,
    backend: str,
    quality: str | None,
    weights: Path | None,
    threads: int | None,
    frames: FrameRange | None,
    shard: Shard | None,
    skip_existing: bool,
    overwrite: bool,
    watch: bool,
    idle_timeout: float | None,
    view_name: str | None,
    look: str,
    input_space: str,
    stops: float | None,
    fps: Fraction | None,
    tell_progress: bool,
    **recipe_flags: Any,
) -> int:
    """Denoise files, folders, globs or sequences such as shot.####.exr.

    Guides are found by name, and an EXR keeps all its other layers. A frame that fails is reported and the rest go on.
    """
    recipe = Recipe(**recipe_flags)
    if not all((*inputs, output)):
        raise click.UsageError("an input or the output is an empty name")
    if quality == "realtime" and (recipe.prefilter or recipe.kind != "color"):
        raise click.UsageError("--prefilter and --kind need Intel's models: give another --quality")
    if quality == "high" and recipe.kind == "color" and not recipe.clean_guides and not (weights and weights.is_file()):
        recipe = replace(recipe, prefilter=True)  # its own network takes only clean guides
    if idle_timeout and not watch:
        raise click.UsageError("--idle-timeout needs --watch")
    request = Request(
        inputs, output, _fitted_to(recipe, options), frames, shard, overwrite, watch, recipe.temporal, recipe.motion
    )
    if request.is_movie:
        if shard or skip_existing or watch:
            raise click.UsageError("a movie is written in one go: leave out --shard, --skip-existing and --watch")
        check_movie(Path(output))
    elif fps:
        raise click.UsageError("--fps needs a movie as the output, such as -o shot.mp4")
    plan = make_plan(request)
    view, guard = _view_for(request, plan, view_name, stops, look, input_space), Guard(overwrite=overwrite)
    if not skip_existing:
        guard.check(*dict.fromkeys(task.output for task in plan.tasks))

    with closing(BatchReport(watching=watch, tells_progress=tell_progress)) as report, stopping_like_ctrl_c():
        if not watch:
            for text in plan.absent:
                report.error(text)
            for text in plan.warnings:
                report.warning(text)
            if not plan.tasks:
                return 1 if plan.absent else report.finish()
        _prepare_output(request)
        # Farm tasks must not mix models, so only a lone file may fall back to the built-in one.
        fall_back = not request.is_part_of_a_batch(plan)
        denoiser = Denoiser(quality=quality, backend=backend, weights=weights, fall_back=fall_back, threads=threads)
        with denoiser, _offering_realtime(recipe):
            if backend == "auto" and denoiser.backend != "cuda" and (hint := unused_gpu_hint()):
                report.notice(hint)
            if recipe.temporal and not watch and all(len(task.window) == 1 for task in plan.tasks):
                report.warning("--temporal finds no neighbouring frames; give the sequence, as in 'shot.####.exr'")
            loader = Loader(request.options, recipe)
            loader.shots = plan.shots
            if view and request.is_movie:
                with Movie(Path(output), plan.tasks, fps, view, guard) as movie:
                    run_movie(plan.tasks, Pipeline(loader, recipe, denoiser, movie, report), movie, report)
                return report.finish()
            settings = settings_digest(recipe, request.options, denoiser.quality, weights, view)
            resume = Resume(loader, denoiser, recipe, settings)
            pipeline = Pipeline(loader, recipe, denoiser, Files(view, guard), report, resume)
            skipping = resume if skip_existing else None
            tasks = undone(skipping, report, plan.tasks)
            if skip_existing:
                guard.check(*(task.output for task in tasks))
            if watch:
                run_watch(request, pipeline, report, skipping, idle_timeout)
            else:
                run_once(tasks, pipeline, report)
        return report.finish()


def _view_for(
    request: Request, plan: Plan, name: str | None, stops: float | None, look: str, input_space: str
) -> ViewTransform | None:
    if not request.is_movie:
        if name is None and stops is None and not (look or input_space):
            return None
        if other := next((task for task in plan.tasks if task.output.suffix.lower() not in PICTURE_SUFFIXES), None):
            raise click.UsageError(
                f"--view and --exposure are baked into PNG, JPEG, TIFF or a movie, not into {other.output}; "
                "give an output such as -o 'shot.####.png'"
            )
    return ViewTransform.named(name, stops or 0.0, look, input_space)


def _fitted_to(recipe: Recipe, options: ReadOptions) -> ReadOptions:
    """Checks that the flags go together, and turns the guides off for a lightmap."""
    if recipe.lock_exposure and recipe.exposure_scale:
        raise click.UsageError("give --lock-exposure or --exposure-scale, not both")
    if recipe.prefilter and recipe.clean_guides:
        raise click.UsageError("give --prefilter for noisy guides or --clean-guides for clean ones, not both")
    if recipe.motion and not recipe.temporal:
        raise click.UsageError("--motion needs --temporal")
    if recipe.motion == FLOW and not optical_flow.is_available():
        raise GrainlessError(f"--motion flow needs OpenCV: {optical_flow.INSTALL_HINT}")
    if recipe.kind == "color":
        return options
    if recipe.passes or (recipe.temporal and recipe.kind == "directional"):
        raise click.UsageError(f"--kind {recipe.kind} does not go with {'--passes' if recipe.passes else '--temporal'}")
    named = any((guide or "none").casefold() != "none" for guide in (options.albedo, options.normal))
    if named or recipe.prefilter or recipe.clean_guides:
        raise click.UsageError(f"--kind {recipe.kind} takes no guides")
    return replace(options, albedo="none", normal="none", signed=recipe.kind == "directional")


def _prepare_output(request: Request) -> None:
    """Fails once and early, rather than after denoising each frame."""
    pattern = request.output_pattern()
    to_make = (
        pattern.folder if pattern else Path(request.output).parent if request.is_movie else request.output_folder()
    )
    try:
        if to_make:
            to_make.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=to_make or Path(request.output).parent, prefix=".").close()
    except FileExistsError:
        raise GrainlessError(f"cannot write into {to_make}: it is a file, not a folder") from None
    except OSError as error:
        raise GrainlessError(f"cannot write {request.output}: {error.strerror}") from None


@contextmanager
def _offering_realtime(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except WeightsUnavailableError as error:
        if recipe.kind != "color" or recipe.prefilter:
            raise
        raise WeightsUnavailableError(f"{error}; or pass --quality realtime for the built-in model") from None
