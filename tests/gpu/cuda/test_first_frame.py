"""With the default settings and no tuning: cuDNN on the first run, and our kernels from the first frame of the next."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.cuda import engine as cuda_engine
from grainless.gpu.cuda.ops.policy import PipelineKey, allows_half_sums, favours_mma_kernels
from grainless.gpu.cuda.runtime.api import find_device
from grainless.gpu.cuda.selection import candidates, sandbox, sandbox_threads
from grainless.gpu.history import History
from grainless.weights.errors import GrainlessError
from tests.support.oracle import FP16_FLOOR_DB, oidn_denoise, psnr_db

from .counts.frames import ALLOCATIONS, PLANS
from .counts.machine_code import device_of
from .live_tracer import live_tracer
from .support import SMALL_NETWORK, assert_right, job_for, needs_oidn


@pytest.fixture(autouse=True)
def default_kernels(only_cudnn, monkeypatch):
    monkeypatch.delenv("GRAINLESS_CUDA_KERNELS")


@pytest.fixture
def job(render):
    return job_for(render.crop(14, 30))


def kernels_of(engine):
    return set(engine.layer_kernels().values())


@needs_oidn
@pytest.mark.parametrize(
    ("device", "sums"),
    [("stand_in", "half"), *(pytest.param("real_gpu", sums, marks=pytest.mark.gpu) for sums in ("half", "float"))],
    indirect=["device"],
)
def test_a_render_and_the_live_tracer_run_on_our_kernels_and_match_oidn(device, sums, render, monkeypatch, request):
    if not favours_mma_kernels(find_device(None)):
        pytest.skip("on this GPU, our kernels wait for the tuner")
    monkeypatch.setenv("GRAINLESS_CUDA_SUMS", sums)
    is_real = not hasattr(device, "machine")
    images = (render if is_real else render.crop(30, 45))[:3]
    for wanted in ("cudnn", "own"):
        with Denoiser(quality="balanced", backend="cuda") as denoiser:
            result, report = denoiser(*images), denoiser.engine.report()
            assert kernels_of(denoiser.engine) == {wanted} and denoiser.notices == [] and not report["tuned"]
        sandbox_threads.finish(wait=True)
        print(f"{wanted}, {sums} sums: {(from_oidn_db := psnr_db(result, oidn_denoise(*images))):.1f} dB from OIDN")
        assert from_oidn_db >= FP16_FLOOR_DB
    assert ("half" in report["layers"]["dec_conv1a"]["engines"][0]) == (sums == "half")

    request.getfixturevalue("gl_context")
    with live_tracer((640, 360) if is_real else (48, 32), "balanced", temporal=False) as viewer:
        assert set(viewer.frame().info.layer_kernels.values()) == {"own"}
        result = viewer.frame_on_device()
        found, frame = result.denoised.array(), result.frame
        from_oidn_db = psnr_db(found, oidn_denoise(frame.color, frame.albedo, frame.normal))
    print(f"the live tracer: {from_oidn_db:.1f} dB from OIDN")
    assert set(result.info.layer_kernels.values()) == {"own"} and from_oidn_db >= FP16_FLOOR_DB


def test_frames_go_on_during_the_trial_and_then_move_to_our_kernels(stand_in, open_engine, job):
    engine = open_engine()
    assert_right(engine.run(job), job)
    assert kernels_of(engine) == {"cudnn"} and "cuModuleLoadData" not in stand_in.machine.log
    engine.run(job)
    assert engine.is_tuning
    sandbox_threads.finish(wait=True)
    for _ in range(5000):
        assert_right(engine.run(job), job)
        if not engine.is_tuning:
            break
    assert kernels_of(engine) == {"own"} and not engine.report()["tuned"] and engine.notices == []


def test_a_new_size_starts_on_our_kernels_and_plans_nothing_with_cudnn(stand_in, open_engine, render, monkeypatch):
    monkeypatch.setattr("grainless.gpu.cuda.selection.network_check._COMPARED_ROWS", 16)
    monkeypatch.setattr("grainless.gpu.cuda.selection.network_check._SIDE_PX", 26)
    first = open_engine()
    first.run(job_for(render.crop(16, 32)))
    first.finish_trials()
    assert first.report()["psnr_db_from_cudnn"] >= FP16_FLOOR_DB
    monkeypatch.setattr(sandbox, "COMMAND", [sys.executable, "-c", "raise SystemExit('it was tried again')"])
    for engine, size in ((first, (40, 50)), (open_engine(), (17, 90))):
        stand_in.machine.log.clear()
        assert_right(engine.run(job := job_for(render.crop(*size))), job)
        assert kernels_of(engine) == {"own"} and engine.notices == []
        assert "cuDNN plans" not in stand_in.machine.log and "kernel compare" in stand_in.machine.log
    # What the check found is held to the floor each time.
    monkeypatch.setattr(candidates, "FLOOR_DB", 500)
    assert_right(first.run(job := job_for(render.crop(50, 30))), job)
    assert kernels_of(first) == {"cudnn"} and "dB from cuDNN" in first.notices[0]


def test_a_process_that_denoises_one_picture_leaves_its_trial_to_the_next(cuda_extra, tmp_path):
    script = """
from tests.gpu.cuda.stand_in import install
install(setattr)
from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.known_answer import small_job
engine = CudaEngine()
engine.run(small_job())
print(*set(engine.layer_kernels().values()))
engine.close()
"""
    command, variables = [sys.executable, "-c", script], os.environ | {"GRAINLESS_CACHE": str(tmp_path)}
    runs = [subprocess.run(command, env=variables, capture_output=True, text=True) for _ in range(2)]
    assert [(run.stdout, run.stderr) for run in runs] == [("cudnn\n", ""), ("own\n", "")]


@pytest.mark.parametrize(("status", "note"), [(0, True), (130, False)])
def test_the_command_says_why_it_waits_and_does_not_after_ctrl_c(monkeypatch, capsys, status, note):
    from grainless.app.cli import main

    monkeypatch.setattr(sandbox_threads, "EXIT_LIMIT_S", 0.1 if note else 600)
    monkeypatch.setattr(main, "run", lambda: status)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    trial = sandbox_threads.TrialThread(threading.Event.wait, is_kept=True)
    with pytest.raises(SystemExit, match=str(status)):
        main.main()
    assert ("own CUDA kernels" in capsys.readouterr().err) == note and not trial.is_alive()


def test_nobody_waits_for_a_trial_that_cannot_be_kept(stand_in, open_engine, job, tuning_folder, monkeypatch):
    tuning_folder.write_text("a file where the folder should be")
    monkeypatch.setattr(sandbox, "COMMAND", [sys.executable, "-c", "import time; time.sleep(600)"])
    engine = open_engine()
    assert_right(engine.run(job), job)
    engine.close()
    assert "grainless-trial" in [thread.name for thread in threading.enumerate()]
    assert not sandbox_threads.are_worth_waiting_for()
    sandbox_threads.finish(wait=True)
    assert "grainless-trial" not in [thread.name for thread in threading.enumerate()]


def test_a_trial_that_cannot_run_costs_one_notice_and_is_given_up(stand_in, open_engine, job, monkeypatch):
    monkeypatch.setattr(sandbox, "COMMAND", [sys.executable, "-c", "raise SystemExit('no room')"])
    engine = open_engine()
    engine.run(job)
    engine.finish_trials()
    for _ in range(2):
        assert_right(engine.run(job), job)
    assert kernels_of(engine) == {"cudnn"} and not engine.is_tuning
    assert len(engine.notices) == 1 and "cannot be tried out" in engine.notices[0]


@pytest.mark.parametrize("architecture", [75, 100])
def test_where_the_model_does_not_favour_them_they_wait_for_the_tuner(install_stand_in, open_engine, job, architecture):
    install_stand_in(architecture)
    engine = open_engine()
    engine.run(job)
    engine.finish_trials()
    engine.run(job)
    assert kernels_of(engine) == {"cudnn"} and not sandbox_threads.are_worth_waiting_for()


def test_one_trial_serves_every_size():
    keys = [PipelineKey(SMALL_NETWORK, *size, True, "auto") for size in ((16, 16), (720, 1280), (2160, 3840))]
    assert len({tuple(key.first_shapes(device_of(89))) for key in keys}) == 1


@pytest.mark.parametrize(
    ("sums", "allowed"), [("", [89]), ("half", [80, 89, 90]), (" Float ", [])], ids=["auto", "half", "float"]
)
def test_half_sums_can_be_forced_wherever_the_kernel_has_them(monkeypatch, sums, allowed):
    monkeypatch.setenv("GRAINLESS_CUDA_SUMS", sums)
    assert [sm for sm in (75, 80, 89, 90) if allows_half_sums(device_of(sm))] == allowed
    monkeypatch.setenv("GRAINLESS_CUDA_SUMS", "fp16")
    with pytest.raises(GrainlessError, match="auto, half, float, not 'fp16'"):
        allows_half_sums(device_of(89))


@pytest.mark.parametrize(("kernels", "on_gpu"), [("auto", True), ("cudnn", False)])
def test_four_sizes_allocate_and_plan_nothing_after_the_first_round(
    stand_in, open_engine, render, monkeypatch, kernels, on_gpu
):
    monkeypatch.setattr(cuda_engine, "CALLS_BEFORE_TUNING", 4)
    engine, history, log = open_engine(tune=True, kernels=kernels), History(), stand_in.machine.log
    engine.run(job_for(render.crop(8, 8)))
    engine.finish_trials()
    # Each is larger than the last, so the first round moves every buffer.
    crops = [render.crop(*size) for size in ((10, 20), (20, 20), (20, 40), (35, 40))]
    place = stand_in.cupy.asarray if on_gpu else np.array
    placed = [crop._make(place(np.ascontiguousarray(image)) for image in crop) for crop in crops]
    for is_first_round in (True, False, False):
        log.clear()
        for crop, images in zip(crops, placed, strict=True):
            job = job_for(images, out=images.reference)
            for frame in range(3):
                result = history.run(engine, engine.run, job, None)
                engine.timings(wait=False)
                if frame == 0:
                    assert_right(result.get() if on_gpu else result, job_for(crop))
        assert bool(set(log) & {*ALLOCATIONS, *PLANS}) == is_first_round, set(log)
    assert kernels_of(engine) == {"own" if kernels == "auto" else "cudnn"}
