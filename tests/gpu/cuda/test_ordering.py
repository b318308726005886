"""What a real driver punishes only now and then: missing waits, shared turns, and things freed too early."""

import os
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from grainless.gpu import exclusive
from grainless.gpu.cuda import autotune
from grainless.gpu.cuda.runtime import libraries
from grainless.gpu.cuda.runtime.api import Buffer, Stream
from grainless.gpu.cuda.runtime.arrays import DeviceImage
from grainless.gpu.cuda.runtime.timers import TimingLock
from grainless.gpu.exclusive import CancelledError, exclusive_gpu

from .support import assert_right, job_for


@pytest.fixture
def small(render):
    return render.crop(14, 30)


def test_a_frame_waits_for_inputs_that_are_still_being_written(stand_in, open_engine, small):
    engine, stream = open_engine(), stand_in.cupy.cuda.Stream(non_blocking=True)
    engine.run(job_for(small))
    with stream:
        images = small._make(stand_in.cupy.asarray(np.ascontiguousarray(image)) for image in small)
    result = engine.run(job_for(small._make(replace(DeviceImage.of(each), stream=stream.ptr) for each in images)))
    assert_right(result.get(), job_for(small))


def test_a_frame_is_enqueued_only_in_its_turn(stand_in, open_engine, small):
    engine, held = open_engine(), []
    engine.run(job_for(small))
    launch = stand_in.cudart._cudaGraphLaunch
    stand_in.cudart._cudaGraphLaunch = lambda *arguments: held.append(engine._queue.lock.locked()) or launch(*arguments)
    engine.run(job_for(small))
    assert held and all(held)


def test_a_timed_run_comes_after_the_frames_before_it_and_before_those_after(stand_in):
    frames, timed, order = Stream(), Stream(), []
    stand_in.machine.enqueue(frames.handle, lambda: order.append("frame"))
    run = [lambda: stand_in.machine.enqueue(timed.handle, lambda: order.append("timed"))]
    timing_lock = TimingLock(frames)
    timing_lock.time_ms(timed, run, threading.Event())
    with timing_lock.between_frames(timed):
        run[0]()
    stand_in.machine.enqueue(frames.handle, lambda: order.append("frame"))
    frames.synchronize()
    assert order == ["frame", "timed", "timed", "timed", "frame"]


def test_a_renderer_is_held_back_until_a_timed_run_has_finished(stand_in):
    timed, held = Stream(), []
    run = [lambda: stand_in.machine.enqueue(timed.handle, lambda: held.append(exclusive._gpu.locked()))]
    TimingLock(Stream()).time_ms(timed, run, threading.Event())
    assert held == [True, True]


def test_a_tuner_that_waits_for_a_renderer_can_be_cancelled(stand_in):
    cancelled = threading.Event()
    cancelled.set()
    with exclusive_gpu(), pytest.raises(CancelledError):
        TimingLock(Stream()).time_ms(Stream(), [lambda: pytest.fail("it ran beside the renderer")], cancelled)
    assert not exclusive._gate.locked()


def test_another_thread_may_allocate_during_a_capture(stand_in):
    stream, made = Stream(), []

    def allocate_elsewhere():
        thread = threading.Thread(target=lambda: made.append(Buffer(16)))
        thread.start()
        thread.join()

    stream.capture(allocate_elsewhere)
    assert len(made) == 1


def test_the_old_plans_outlive_their_last_frame(stand_in, open_engine, small, monkeypatch):
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 1)
    engine, stand_in.machine.free_waits = open_engine(tune=True), False
    images = small._make(stand_in.cupy.asarray(np.ascontiguousarray(image)) for image in small)
    engine.run(job_for(images))
    pipelines = engine._pipelines
    pipelines.start_tuning(engine._last)
    finished, pipelines._building = pipelines._building, None
    finished.wait()
    stand_in.machine.is_stalled = True
    result = engine.run(job_for(images))
    pipelines._building = finished
    del finished
    engine.run(job_for(images))
    assert engine.report()["tuned"]
    assert_right(result.get(), job_for(small))


def test_windows_loads_cudnn_by_the_names_in_nvidias_wheel(monkeypatch, tmp_path):
    names, opened = ["cudnn_graph64_9.dll", "cudnn_heuristic64_9.dll", "cudnn64_9.dll"], []
    (tmp_path / "bin").mkdir()
    for name in names:
        (tmp_path / "bin" / name).touch()
    monkeypatch.setattr(libraries, "package_folder", lambda package: tmp_path)
    monkeypatch.setattr(libraries.ctypes, "CDLL", opened.append)
    monkeypatch.setattr(os, "add_dll_directory", opened.append, raising=False)
    monkeypatch.setenv("PATH", "first")
    with monkeypatch.context() as on_windows:
        on_windows.setattr(sys, "platform", "win32")
        libraries._open_cudnn(libraries._cudnn_folder())
    assert opened == [str(tmp_path / "bin" / name) for name in ("", *names)]
    assert os.environ["PATH"].split(os.pathsep) == ["first", str(tmp_path / "bin")]
