"""`grainless denoise`: files and sequences in, denoised files out."""

import math
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from ...gpu import Denoiser
from ...gpu.backends import unused_card_hint
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ..batch.loader import Loader
from ..batch.pipeline import Pipeline, is_done
from ..batch.plan import Plan, Request, Task, make_plan
from ..batch.watch import follow
from ..denoising import Recipe
from ..images.options import ReadOptions
from ..images.sequences import FrameRange, Shard
from .batch_report import BatchReport
from .options import denoiser_options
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


@click.command("denoise")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="OUTPUT", required=True, help="A file, a folder, or a pattern with ####.")
@read_options
@denoiser_options
@click.option(
    "--frames", metavar="RANGE", callback=_parsed(FrameRange.parse), help="Such as 950-1202, 1-99x2 or 1,5-8."
)
@click.option("--shard", metavar="I/N", callback=_parsed(Shard.parse), help="Take every Nth frame; I runs from 1 to N.")
@click.option("--skip-existing", is_flag=True, help="Resume: leave frames whose output is there.")
@click.option("--overwrite", is_flag=True, help="Allow an output to replace its input.")
@click.option("--watch", is_flag=True, help="Follow a running render, until Ctrl-C or until --frames are all done.")
@click.option(
    "--idle-timeout", metavar="SECONDS", callback=_parsed(_positive), help="End a watch after this long idle."
)
@click.option("--prefilter", is_flag=True, help="Denoise the guides first; with --quality high, OIDN's best result.")
@click.option("--clean-guides", is_flag=True, help="The guides are already free of noise.")
@click.option("--denoise-alpha", "alpha", is_flag=True, help="Denoise the alpha too.")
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
    **recipe_flags: Any,
) -> int:
    """Denoise files, folders, globs or sequences such as shot.####.exr.

    Guides are found by name, and an EXR keeps all its other layers. A frame that fails is reported and the rest go on.
    """
    recipe = Recipe(**recipe_flags)
    if not all((*inputs, output)):
        raise click.UsageError("an input or the output is an empty name")
    if quality == "realtime" and (recipe.prefilter or recipe.kind != "color"):
        raise click.UsageError("--prefilter and --kind need Intel's models: give --quality fast, balanced or high")
    if idle_timeout and not watch:
        raise click.UsageError("--idle-timeout needs --watch")
    request = Request(inputs, output, _fitted_to(recipe, options), frames, shard, overwrite, watch)
    plan = make_plan(request)

    with closing(BatchReport(watching=watch)) as report, _terminating_like_ctrl_c():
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
            if backend == "auto" and denoiser.backend != "cuda" and (hint := unused_card_hint()):
                report.notice(hint)
            pipeline = Pipeline(Loader(request.options, recipe), recipe, denoiser, report)
            if watch:
                _watch(request, pipeline, report, skip_existing, idle_timeout)
            else:
                _run(plan, plan.tasks, pipeline, report, skip_existing)
        return report.finish()


def _fitted_to(recipe: Recipe, options: ReadOptions) -> ReadOptions:
    """Checks that the flags go together, and turns the guides off for a lightmap."""
    if recipe.lock_exposure and recipe.exposure_scale:
        raise click.UsageError("give --lock-exposure or --exposure-scale, not both")
    if recipe.prefilter and recipe.clean_guides:
        raise click.UsageError("give --prefilter for noisy guides or --clean-guides for clean ones, not both")
    if recipe.kind == "color":
        return options
    named = any((guide or "none").casefold() != "none" for guide in (options.albedo, options.normal))
    if named or recipe.prefilter or recipe.clean_guides:
        raise click.UsageError(f"--kind {recipe.kind} takes no guides")
    return replace(options, albedo="none", normal="none", signed=recipe.kind == "directional")


def _prepare_output(request: Request) -> None:
    """Fails once and early, rather than after denoising each frame."""
    pattern = request.output_pattern()
    to_make = pattern.folder if pattern else request.output_folder()
    try:
        if to_make:
            to_make.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=to_make or Path(request.output).parent, prefix=".").close()
    except FileExistsError:
        raise GrainlessError(f"cannot write into {to_make}: it is a file, not a folder") from None
    except OSError as error:
        raise GrainlessError(f"cannot write {request.output}: {error.strerror}") from None


def _run(plan: Plan, tasks: list[Task], pipeline: Pipeline, report: BatchReport, skip_existing: bool) -> None:
    # In a watch, a frame that comes a second time has been rendered again, so its output is stale.
    met = report.met()
    skipped = {task.item.path for task in tasks if skip_existing and task.item.path not in met and is_done(task)}
    report.skipped |= skipped
    report.expect(len(tasks) - len(skipped))
    pipeline.loader.items = plan.items
    pipeline.run([task for task in tasks if task.item.path not in skipped])


def _watch(
    request: Request, pipeline: Pipeline, report: BatchReport, skip_existing: bool, idle_s: float | None
) -> None:
    report.say(f"watching {', '.join(request.inputs)}; Ctrl-C stops")
    plan = Plan()
    with suppress(KeyboardInterrupt):
        for plan, ready, settled in follow(request, idle_s):
            _run(plan, ready, pipeline, report, skip_existing)
            if request.frames and settled and not plan.absent and not report.pending:
                break
    if request.frames:
        for text in plan.absent:
            report.error(text)
    if left := {task.item.path for task in plan.tasks} - report.met():
        report.error(f"stopped before {min(left)}{f' and {len(left) - 1} more' if len(left) > 1 else ''}")


@contextmanager
def _offering_realtime(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except WeightsUnavailableError as error:
        if recipe.kind != "color" or recipe.prefilter:
            raise
        raise WeightsUnavailableError(f"{error}; or pass --quality realtime for the built-in model") from None


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    """A farm stops its tasks with SIGTERM, which would otherwise leave a temporary file behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
