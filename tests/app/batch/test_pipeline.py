import threading
import weakref
from contextlib import closing

import pytest

from grainless.app.batch import outputs, pipeline
from grainless.app.batch.loader import Loader
from grainless.app.batch.plan import Request, make_plan
from grainless.app.cli.batch_report import BatchReport
from grainless.app.denoising.recipe import Recipe
from grainless.app.images.options import ReadOptions
from grainless.gpu import Denoiser
from tests.app.images.files import speckle, write_image


def run_frames(folder, count, **choices):
    recipe = Recipe(**choices)
    for number in range(count):
        write_image(folder / f"s.{number}.exr", speckle())
    (folder / "out").mkdir()
    plan = make_plan(Request([str(folder)], str(folder / "out"), ReadOptions(), temporal=recipe.temporal))
    loader = Loader(ReadOptions(), recipe)
    loader.shots = plan.shots
    with Denoiser(quality="fast", backend="cpu") as denoiser, closing(BatchReport(watching=False)) as report:
        pipeline.Pipeline(loader, recipe, denoiser, outputs.Files(), report).run(plan.tasks)
    assert len(report.done) == count


def test_a_read_a_denoise_and_a_write_are_under_way_together(tmp_path, monkeypatch):
    all_three = threading.Barrier(3, timeout=30)

    def meeting_on_call(owner, name, call):
        real, calls = getattr(owner, name), iter(range(3))

        def wrapper(*arguments, **keywords):
            if next(calls) == call:
                all_three.wait()
            return real(*arguments, **keywords)

        monkeypatch.setattr(owner, name, wrapper)

    meeting_on_call(outputs, "write_result", 0)
    meeting_on_call(pipeline, "denoise", 1)
    meeting_on_call(Loader, "load", 2)
    run_frames(tmp_path, 3)


@pytest.mark.parametrize(("temporal", "most"), [(False, 4), (True, 10)])
def test_only_a_few_frames_are_ever_in_memory_and_each_is_read_once(tmp_path, monkeypatch, temporal, most):
    alive, counts, real = weakref.WeakSet(), [], Loader.load

    def load(loader, item, **options):
        loaded = real(loader, item, **options)
        alive.add(loaded.frames[0])
        counts.append(len(alive))
        return loaded

    monkeypatch.setattr(Loader, "load", load)
    run_frames(tmp_path, 20, temporal=temporal)
    assert max(counts) <= most and len(counts) == 20
