"""The three ways that `grainless denoise` goes through its tasks: once, into a movie, or following a render."""

from contextlib import suppress

from ..batch.outputs import Movie
from ..batch.pipeline import Pipeline
from ..batch.plan import FrameTask, Plan, Request
from ..batch.resume import Resume
from ..batch.watch import follow
from .batch_report import BatchReport


def undone(resume: Resume | None, report: BatchReport, tasks: list[FrameTask]) -> list[FrameTask]:
    """With `resume`, those whose outputs are up to date are skipped."""
    done = {task.item.path for task in tasks if resume and resume.is_done(task)}
    report.skipped |= done - report.done
    return [task for task in tasks if task.item.path not in done]


def run_once(tasks: list[FrameTask], pipeline: Pipeline, report: BatchReport) -> None:
    report.reopen(tasks)
    report.expect(len(tasks))
    pipeline.run(tasks)


def run_movie(tasks: list[FrameTask], pipeline: Pipeline, movie: Movie, report: BatchReport) -> None:
    pipeline.redoes = False
    run_once(tasks, pipeline, report)
    if report.has_failed:
        report.error(f"frames have failed or are missing, so {movie.finish_flawed(movie.length)}")


def run_watch(
    request: Request, pipeline: Pipeline, report: BatchReport, resume: Resume | None, idle_s: float | None
) -> None:
    report.say(f"watching {', '.join(request.inputs)}; Ctrl-C stops")
    plan = Plan()
    with suppress(KeyboardInterrupt):
        for plan, ready, unsettled in follow(request, pipeline.loader, idle_s):
            report.reopen(unsettled)
            run_once(undone(resume, report, ready), pipeline, report)
            # Only a look after the last write shows that nothing changed meanwhile.
            if request.frames and not (ready or unsettled or plan.absent or report.pending):
                break
    if request.frames:
        for text in plan.absent:
            report.error(text)
    if left := {task.item.path for task in plan.tasks} - report.met():
        report.error(f"stopped before {min(left)}{f' and {len(left) - 1} more' if len(left) > 1 else ''}")
