"""Our own convolution: its results, its trial in a child process, and its place beside cuDNN."""

import json
import sys
from dataclasses import replace

import pytest

from grainless.gpu import Denoiser
from grainless.gpu.cuda import autotune
from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.cuda.ops.launch import Kernels
from grainless.gpu.cuda.ops.mma_conv import MmaKernel
from grainless.gpu.cuda.ops.queue import Queue
from grainless.gpu.cuda.ops.tile_shapes import Shape
from grainless.gpu.cuda.runtime.api import find_device
from grainless.gpu.cuda.runtime.nvrtc import compile_cubin
from grainless.gpu.cuda.selection import candidates, sandbox, sandbox_child
from grainless.gpu.engine import EngineUnavailableError
from grainless.weights.errors import GrainlessError
from tests.gpu.cuda.counts.machine_code import usage
from tests.gpu.cuda.stand_in.cudnn import ARCHITECTURES
from tests.gpu.cuda.support import assert_right, job_for, needs_oidn
from tests.support.oracle import FP16_FLOOR_DB, oidn_denoise, psnr_db

GEFORCE = 86, "Stand-in GeForce"


@pytest.fixture
def job(render):
    return job_for(render.crop(14, 30))


@pytest.fixture(autouse=True)
def short_tuning(monkeypatch):
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 1)
    monkeypatch.setattr("grainless.gpu.cuda.ops.tile_shapes.TILINGS_OFFERED", 1)


def passes_its_trial(shape):
    device = find_device(None)
    kernel = MmaKernel(compile_cubin(shape.source, shape.architecture).cubin, device)
    return sandbox_child.is_right(Queue(Kernels()), device, kernel, shape)


@pytest.mark.parametrize("joins", [False, True])
@pytest.mark.parametrize(
    ("architecture", "half_sums", "size"),
    [(75, False, (2, 2, 4)), (86, False, (4, 1, 4)), (86, True, (4, 4, 8)), (90, False, (4, 6, 4))],
)
def test_each_path_of_the_kernel_equals_numpy(install_stand_in, architecture, joins, half_sums, size):
    install_stand_in(architecture)
    assert passes_its_trial(Shape(architecture, joins, half_sums, *size))


@needs_oidn
@pytest.mark.parametrize(("quality", "has_half_sums"), [("fast", True), ("high", False)])
def test_a_whole_network_matches_oidn(install_stand_in, render, monkeypatch, quality, has_half_sums):
    install_stand_in(*GEFORCE)
    monkeypatch.setenv("GRAINLESS_CUDA_KERNELS", "own")
    images = render.crop(32, 45)[:3]
    with Denoiser(quality=quality, backend="cuda") as denoiser:
        result, layers = denoiser(*images), denoiser.engine.report()["layers"]
        assert set(denoiser.layer_kernels.values()) == {"own"} and denoiser.notices == []
    assert ["half" in layer["engines"][0] for layer in layers.values()] == [has_half_sums] * 15 + [False]
    assert psnr_db(result, oidn_denoise(*images, quality=quality)) >= FP16_FLOOR_DB


@pytest.mark.gpu
@needs_oidn
@pytest.mark.parametrize(
    ("quality", "sums"), [("fast", "half"), ("fast", "float"), ("balanced", "auto"), ("high", "float")]
)
def test_a_gpu_matches_oidn(real_gpu, render, monkeypatch, quality, sums):
    monkeypatch.setenv("GRAINLESS_CUDA_SUMS", sums)
    monkeypatch.setenv("GRAINLESS_CUDA_KERNELS", "own")
    with Denoiser(quality=quality, backend="cuda") as denoiser:
        result = denoiser(*render[:3], clean_aux=True)
        assert set(denoiser.layer_kernels.values()) == {"own"}, denoiser.notices
    assert psnr_db(result, oidn_denoise(*render[:3], quality=quality, clean_aux=True)) >= FP16_FLOOR_DB


def test_cudnn_runs_first_then_the_faster_kernel_of_each_layer_and_the_choice_is_kept(stand_in, open_engine, job):
    stand_in.driver.cost_ms = lambda defines: 0.001 if defines["JOINS"] else 1
    engine = open_engine(tune=True, kernels="auto")
    assert_right(engine.run(job), job)
    assert set(engine.layer_kernels().values()) == {"cudnn"} and "cuLaunchKernel" not in stand_in.machine.log
    engine.finish_tuning()
    for each in (engine, open_engine(kernels="auto")):
        assert_right(each.run(job), job)
        assert each.layer_kernels() == {"down": "cudnn", "up": "own", "out": "cudnn"} and each.notices == []
    assert all(any(label.startswith("own") for label in times) for times in engine.report()["candidates_ms"].values())


def test_a_choice_with_half_sums_is_not_recalled_for_float(install_stand_in, open_engine, job):
    install_stand_in(*GEFORCE)
    engine = open_engine(tune=True, kernels="own")
    for half_sums in (True, False):
        engine.run(replace(job, half_sums=half_sums))
        assert not engine.report()["tuned"]
        assert ("half" in json.dumps(engine.report()["layers"])) == half_sums
        engine.finish_tuning()


def test_a_picture_under_the_floor_gives_way_to_cudnn(install_stand_in, open_engine, job, monkeypatch):
    install_stand_in(*GEFORCE)
    monkeypatch.setattr(candidates, "FLOOR_DB", 500)
    engine = open_engine(kernels="own")
    assert_right(engine.run(replace(job, half_sums=True)), job)
    assert set(engine.layer_kernels().values()) == {"cudnn"}
    assert "sums in half" in engine.notices[0] and "our own CUDA kernels" in engine.notices[1]


@pytest.mark.parametrize("fault", ["fails", "idles"])
def test_a_kernel_that_passed_its_trial_is_still_checked(stand_in, open_engine, job, fault):
    stand_in.driver.behaviour = lambda defines: fault if defines["JOINS"] else None
    engine = open_engine(kernels="own")
    assert_right(engine.run(job), job)
    assert engine.layer_kernels() == {"down": "own", "up": "cudnn", "out": "own"}


@pytest.mark.parametrize(
    ("fault", "said", "kept"),
    [("time.sleep(600)", "it hangs", "Timeout"), ("os.abort()", "it crashes", "Aborted"), ("False", "wrong", "")],
)
def test_a_bad_first_run_costs_a_notice_and_is_not_repeated(stand_in, open_engine, job, monkeypatch, fault, said, kept):
    child = f"""
import os, time
from grainless.gpu.cuda.selection import sandbox_child
from tests.gpu.cuda.stand_in import install
install(setattr)
sandbox_child.is_right = lambda *_: {fault}
sandbox_child.main()
"""
    monkeypatch.setattr(sandbox, "RUN_LIMIT_S", 0.5)
    for command in (child, "raise SystemExit('it was tried again')"):
        monkeypatch.setattr(sandbox, "COMMAND", [sys.executable, "-c", command])
        engine = open_engine(kernels="own")
        assert_right(engine.run(job), job)
        assert len(engine.notices) == 1 and said in engine.notices[0]
        assert all(kept in each["output"] for each in engine.report()["failed_trials"].values())
    assert "cuModuleLoadData" not in stand_in.machine.log


def test_a_damaged_kernel_in_the_cache_is_made_again(stand_in, open_engine, job, tuning_folder):
    open_engine(kernels="own").run(job)
    for path in tuning_folder.glob("kernels-*/*.json"):
        kept = json.loads(path.read_bytes())
        path.write_text(json.dumps(kept | {"cubin": kept["cubin"][:-8]}))
    engine = open_engine(kernels="own")
    assert_right(engine.run(job), job)
    assert set(engine.layer_kernels().values()) == {"own"}


def test_an_old_gpu_gets_one_line_and_auto_moves_on(install_stand_in, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, 61, ARCHITECTURES[75])
    install_stand_in(61, "GeForce GTX 1080")
    with pytest.raises(EngineUnavailableError, match=r"^GeForce GTX 1080 \(sm_61\) is too old.*sm_75"):
        CudaEngine()
    with Denoiser(quality="realtime") as denoiser:
        assert denoiser.backend != "cuda" and "too old" in denoiser.notices[0]


def test_a_mistyped_choice_of_kernels_names_the_choices(stand_in, monkeypatch):
    monkeypatch.setenv("GRAINLESS_CUDA_KERNELS", "ours")
    with pytest.raises(GrainlessError, match="auto, cudnn, own, not 'ours'"):
        CudaEngine()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_largest_shape_spills_no_register(cuda_extra, architecture):
    assert usage(Shape(architecture, True, False, 4, 8, 8))[2] == 0
