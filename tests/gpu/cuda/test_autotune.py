import json
import threading
from collections import Counter

import pytest

from grainless.gpu.cuda import autotune
from grainless.gpu.cuda import engine as cuda_engine
from grainless.gpu.cuda.runtime import timers
from grainless.gpu.known_answer import agrees

from .support import PLAIN_WIDTHS, assert_right, engine_of, is_transposed, job_for, random_network


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    monkeypatch.setattr(autotune, "BUDGET_S", 1e9)
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 4)
    monkeypatch.setattr(cuda_engine, "CALLS_BEFORE_TUNING", 2)


@pytest.fixture
def job(render):
    return job_for(render.crop(14, 30))


def tuned(engine, job):
    engine.run(job)
    engine.finish_tuning()
    assert_right(engine.run(job), job)
    return engine.report()


def plans_of_a_frame(stand_in, engine, job):
    """Those of the first frame after tuning, as it is captured."""
    plans, behaviour = [], stand_in.cudnn.behaviour
    stand_in.cudnn.behaviour = lambda plan: plans.append(plan) or behaviour(plan)
    assert_right(engine.run(job), job)
    return plans


def test_the_choice_is_right_and_is_kept(device, open_engine, render, job, tuning_folder):
    engine = open_engine(tune=True)
    report = tuned(engine, job)
    assert report["tuned"] and engine.notices == []
    (path,) = tuning_folder.iterdir()
    assert json.loads(path.read_text())["layers"] == json.loads(json.dumps(report["layers"]))
    later = open_engine(tune=False)
    assert_right(later.run(job), job)
    assert later.report()["tuned"] and later.report()["layers"] == report["layers"]
    later.run(job_for(render.crop(14, 10)))
    assert not later.report()["tuned"]


@pytest.mark.parametrize(("transposed_ms", "form"), [(0.1, "transposed"), (5, "joined")])
def test_the_faster_form_wins(stand_in, open_engine, job, transposed_ms, form):
    def cost_ms(plan):
        adds = len(plan["operationGraph"]["nodes"]) == 4
        return transposed_ms if is_transposed(plan) else 0.5 if adds else 1

    stand_in.cudnn.cost_ms = cost_ms
    assert tuned(open_engine(tune=True), job)["layers"]["up"]["form"] == form


def test_the_fastest_sound_engine_wins(stand_in, open_engine, job):
    engine, order = open_engine(tune=True), {}

    def rank(plan):
        seen = order.setdefault(str(plan["operationGraph"]), {})
        return seen.setdefault(engine_of(plan), len(seen))

    stand_in.cudnn.cost_ms = lambda plan: [3, 1, 2, 4][rank(plan)]
    stand_in.cudnn.behaviour = lambda plan: "is wrong" if rank(plan) == 1 else None
    engine.run(job)
    engine.finish_tuning()
    assert {rank(plan) for plan in plans_of_a_frame(stand_in, engine, job)} == {2}


@pytest.mark.parametrize("spoilt_runs", [1, 2])
def test_a_bad_run_dismisses_no_candidate(stand_in, open_engine, job, monkeypatch, spoilt_runs):
    engine, order, runs, ran = open_engine(tune=True), {}, Counter(), []

    def rank(plan):
        seen = order.setdefault(str(plan["operationGraph"]), {})
        return seen.setdefault(engine_of(plan), len(seen))

    def time_ms(*arguments):
        ran.clear()
        true_ms = sound(*arguments)
        runs[kind := str(ran)] += 1
        return true_ms + 100 * (runs[kind] <= spoilt_runs)

    sound = timers.time_ms
    monkeypatch.setattr(timers, "time_ms", time_ms)
    stand_in.cudnn.cost_ms = lambda plan: ran.append((plan["operationGraph"], rank(plan))) or [3, 4, 1, 2][rank(plan)]
    engine.run(job)
    engine.finish_tuning()
    assert {rank(plan) for plan in plans_of_a_frame(stand_in, engine, job)} == {2}


def test_only_a_size_that_stays_is_tuned(stand_in, open_engine, render, job):
    engine, other = open_engine(tune=True), job_for(render.crop(30, 30))
    for _ in range(3):
        engine.run(job)
        engine.run(other)
    assert not engine.is_tuning
    engine.run(other)
    assert engine._pipelines._building


def test_the_benchmark_times_the_untuned_engine_before_the_tuner_starts(stand_in, open_engine, job, monkeypatch):
    from grainless.app.measure.bench import timing

    monkeypatch.setattr(cuda_engine, "CALLS_BEFORE_TUNING", 12)
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 1)
    engine, is_beside_tuner = open_engine(tune=True), []

    def call():
        engine.run(job)
        is_beside_tuner.append(engine._pipelines._building is not None)

    call()
    assert timing._tune(engine, call, rounds=20) > 0
    assert engine.report()["tuned"] and not any(is_beside_tuner)
    assert timing._tune(engine, call, rounds=20) is None


def test_frames_go_on_while_the_tuner_is_busy(stand_in, open_engine, job):
    engine, reached, release = open_engine(tune=True), threading.Event(), threading.Event()

    def hold_the_tuner(plan):
        if threading.current_thread() is not threading.main_thread():
            reached.set()
            assert release.wait(60)

    stand_in.cudnn.behaviour = hold_the_tuner
    engine.run(job)
    assert "grainless-tuning" not in [thread.name for thread in threading.enumerate()]
    engine.run(job)
    assert reached.wait(60)
    for _ in range(3):
        assert_right(engine.run(job), job)
    assert engine.is_tuning and not engine.report()["tuned"]
    release.set()
    # And while it times its runs between them, until a frame takes over its choice.
    for _ in range(5000):
        assert_right(engine.run(job), job)
        if engine.report()["tuned"]:
            break
    assert engine.is_tuning  # that frame captured the new graphs
    engine.run(job)
    assert engine.report()["tuned"] and engine.notices == [] and not engine.is_tuning


def test_closing_stops_the_tuner(stand_in, open_engine, render, tuning_folder):
    engine, job = open_engine(tune=True), job_for(render.crop(8, 8), random_network())
    engine.run(job)
    engine.run(job)
    engine.close()
    assert "grainless-tuning" not in [thread.name for thread in threading.enumerate()]
    assert not tuning_folder.exists()


@pytest.mark.parametrize(
    "text", ["", "[]", '{"layers": {"up": 3}}', '{"layers": {"up": {"form": "plain", "engines": []}}}', "stale"]
)
def test_a_damaged_or_stale_choice_is_ignored(stand_in, open_engine, job, tuning_folder, monkeypatch, text):
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 1)
    tuned(open_engine(tune=True), job)
    (path,) = tuning_folder.iterdir()
    path.write_text(
        path.read_text().replace('"eng', '"eng9').replace("eng9ines", "engines") if text == "stale" else text
    )
    engine = open_engine()
    assert_right(engine.run(job), job)
    assert not engine.report()["tuned"]


def test_a_kept_choice_is_checked_again(stand_in, open_engine, job):
    first = open_engine(tune=True)
    first.run(job)
    first.finish_tuning()
    chosen = plans_of_a_frame(stand_in, first, job)[0]
    engine = open_engine()
    stand_in.cudnn.behaviour = lambda plan: "is wrong" if engine_of(plan) == engine_of(chosen) else None
    assert_right(engine.run(job), job)
    assert not engine.report()["tuned"]


def test_a_cache_that_cannot_be_written_costs_only_a_notice(stand_in, open_engine, job, tuning_folder):
    tuning_folder.write_text("a file where the folder should be")
    engine = open_engine(tune=True)
    assert tuned(engine, job)["tuned"]
    assert "cannot keep its tuning" in engine.notices[0]


def test_with_no_memory_to_tune_in_the_engine_runs_untuned(stand_in, open_engine, job):
    engine = open_engine(tune=True)
    engine.run(job)
    stand_in.machine.capacity_bytes = stand_in.machine.used_bytes + (1 << 20)
    assert not tuned(engine, job)["tuned"]
    assert len(engine.notices) == 1 and "runs untuned" in engine.notices[0]


@pytest.mark.gpu
def test_tuning_at_full_size_keeps_the_picture(real_gpu, open_engine, render):
    engine, job = open_engine(tune=True), job_for(render.mirrored_to(1080, 1920), random_network(PLAIN_WIDTHS))
    before = engine.run(job)
    engine.run(job)
    engine.finish_tuning()
    for _ in range(3):
        assert agrees(engine.run(job), before)
    assert engine.report()["tuned"] and engine.report()["graph"] and engine.notices == []
