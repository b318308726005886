"""Arrays, streams, tiles, memory, graphs and timings."""

import gc
import threading
from dataclasses import replace

import numpy as np
import pytest

from grainless.gpu import Denoiser, backends
from grainless.gpu.cuda import peak
from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.cuda.pipeline_cache import PIPELINES_KEPT
from grainless.gpu.cuda.runtime import libraries
from grainless.gpu.cuda.runtime.api import OutOfMemoryError
from grainless.gpu.cuda.runtime.arrays import DeviceImage, stream_handle
from grainless.gpu.engine import EngineUnavailableError
from grainless.gpu.known_answer import activate, convolve, work_out
from grainless.gpu.models import Mode
from grainless.gpu.transfer import encode_input
from tests.support.oracle import FP16_FLOOR_DB, psnr_db

from .support import HDR, SMALL_NETWORK, assert_right, engine_of, is_transposed, job_for, random_network

LAYERS = [layer.name for layer in SMALL_NETWORK.layers]
WAITS = {"cudaStreamSynchronize", "cudaEventSynchronize"}


@pytest.fixture
def small(render):
    return render.crop(21, 35)


def on_gpu(device, render):
    return render._make(device.cupy.asarray(np.ascontiguousarray(image)) for image in render)


class TestArrays:
    def test_numpy_of_any_strides_and_either_type(self, engine, small):
        color, grey = np.asfortranarray(small.color.astype(np.float16)), small.albedo[..., :1]
        job = job_for(small._replace(color=color, albedo=np.broadcast_to(grey, color.shape), normal=small.normal[::-1]))
        assert engine.run(job).dtype == np.float32
        for dtype in (np.float16, np.float32):
            rgba = np.full((21, 35, 4), -7, dtype)
            out = rgba[..., :3]
            assert engine.run(replace(job, out=out)) is out
            assert_right(out, job)
            assert (rgba[..., 3] == -7).all()

    @pytest.mark.parametrize("dtype", [np.float16, np.float32])
    @pytest.mark.parametrize("view", [np.s_[..., :3], np.s_[..., 1:], np.s_[::-1, ::-1, 2::-1]], ids=str)
    def test_cuda_views_are_read_and_written_in_place(self, device, engine, small, dtype, view):
        rgba = np.full((21, 35, 4), -7, dtype)
        rgba[view] = small.color
        image, guides = device.cupy.asarray(rgba), on_gpu(device, small)
        engine.run(job_for(guides._replace(color=image[view]), out=image[view]))
        result = image.get()
        assert_right(result[view], job_for(small._replace(color=rgba[view])))
        assert (result == -7).sum() == 21 * 35

    def test_cuda_in_gives_a_new_cuda_array_each_time(self, device, engine, small):
        darker = small._replace(color=small.color * small.albedo)
        first, second = (engine.run(job_for(on_gpu(device, images))) for images in (small, darker))
        assert_right(first.get(), job_for(small))
        assert_right(second.get(), job_for(darker))

    def test_work_is_ordered_with_the_stream_given(self, device, engine, small):
        stream = device.cupy.cuda.Stream(non_blocking=True)
        with stream:
            images = on_gpu(device, small)
        # As PyTorch's do, these arrays name no stream.
        silent = small._make(replace(DeviceImage.of(image), stream=None) for image in images)
        result = engine.run(job_for(silent, stream=stream))
        with stream:
            assert_right(result.get(), job_for(small))

    def test_a_huge_value_stays_finite_in_half(self, engine, small):
        out = np.empty(small.color.shape, np.float16)
        engine.run(job_for(small._replace(color=small.color * 1e9), out=out))
        assert out.max() == 65504

    def test_bad_arrays_and_streams_are_refused(self, stand_in, open_engine, small):
        stand_in.machine.device_count = 2
        images = on_gpu(stand_in, small)
        with pytest.raises(ValueError, match="on CUDA device 0, but the denoiser is on device 1"):
            open_engine(1).run(job_for(images))
        odd = DeviceImage.of(images.color)
        with pytest.raises(ValueError, match="aligned"):
            open_engine().run(job_for(images._replace(color=replace(odd, address=odd.address + 2))))
        with pytest.raises(TypeError, match="not str"):
            stream_handle("default")

    def test_feature_maps(self, engine, small):
        padded = np.pad(encode_input(*small[:3], HDR, 1.0, 9), ((0, 11), (0, 13), (0, 0)))
        down = SMALL_NETWORK.layers[0]
        found = engine.feature_maps(job_for(small, input_scale=1.0), "down")
        np.testing.assert_allclose(found, activate(down, convolve(down, padded))[:11, :18], atol=3e-3)
        assert engine.feature_maps(job_for(small), "out").shape == (21, 35, 3)


class TestTilesAndMemory:
    def test_tiles_leave_no_seam(self, engine, render):
        job = job_for(render.mirrored_to(260, 300), random_network(), repair=True)
        engine.max_tile_px = 240 * 256
        assert_right(engine.run(job), job)

    def test_tiles_in_place_on_the_gpu(self, device, engine, render):
        engine.max_tile_px = 64 * 64
        images = on_gpu(device, render.crop(70, 100))
        engine.run(job_for(images, out=images.color))
        assert_right(images.color.get(), job_for(render.crop(70, 100)))

    def test_too_little_memory_means_smaller_tiles(self, stand_in, open_engine, render):
        engine, job = open_engine(), job_for(render)
        stand_in.machine.capacity_bytes = (192 << 20) + 2_500_000
        assert_right(engine.run(job), job)
        assert engine.max_tile_px < 128 * 176 and "tiles of" in engine.notices[0]

    def test_no_memory_is_one_line_and_the_engine_lives_on(self, stand_in, open_engine, render):
        engine, job = open_engine(), job_for(render)
        engine.run(job_for(render.crop(8, 8)))
        stand_in.machine.capacity_bytes = 150 << 20
        with pytest.raises(OutOfMemoryError, match=r"^too little GPU memory for 171x117: .*--backend cpu$"):
            engine.run(job)
        stand_in.machine.capacity_bytes = 1 << 30
        assert_right(engine.run(job), job)
        assert engine.notices == []

    def test_sizes_and_models_take_turns(self, engine, render):
        # A larger frame moves the shared buffer, so the graphs of the smaller must not be launched again.
        jobs = [
            job_for(render.crop(20, 20)),
            job_for(render.crop(50, 60)),
            job_for(render.crop(20, 20), random_network()),
        ]
        for index in (0, 0, 0, 1, 0, 0, 2, 2, 1, 1):
            assert_right(engine.run(jobs[index]), jobs[index])

    def test_memory_is_bounded_and_all_freed(self, stand_in, open_engine, render):
        engine, counts = open_engine(), []
        for width in range(16 * (PIPELINES_KEPT + 4), 0, -16):
            engine.run(job_for(render.mirrored_to(8, width)))
            counts.append(len(stand_in.machine.allocations))
        assert counts[-1] == counts[-4]
        engine.close()
        gc.collect()
        assert not (stand_in.machine.allocations or stand_in.cudart.events or stand_in.cudart.graphs)
        assert not stand_in.cudnn.handles


class TestFrames:
    def test_timed_frames_are_a_graph_and_still_right(self, engine, small):
        engine.timings(wait=False)
        for shift in range(4):
            job = job_for(small._make(np.roll(image, 5 * shift, axis=1) for image in small))
            assert_right(engine.run(job), job)
            times_ms = engine.timings(wait=True)
            assert list(times_ms) == LAYERS and min(times_ms.values()) > 0
            assert sum(times_ms.values()) < engine.total_ms()
            assert engine.report()["graph"]
        assert engine.notices == []

    def test_a_steady_frame_allocates_copies_and_waits_for_nothing(self, stand_in, open_engine, small):
        engine, images = open_engine(), on_gpu(stand_in, small)
        job = job_for(images, out=images.reference, repair=True)
        for _ in range(4):
            engine.run(job)
        stand_in.machine.log.clear()
        engine.run(job)
        engine.timings(wait=False)
        bookkeeping = ("cudaGetDevice", "cudaSetDevice", "cudaPointer", "cudaStreamWaitEvent", "cudaEventRecord")
        bookkeeping += ("cudaEventQuery", "cudaEventElapsedTime")
        work = [name for name in stand_in.machine.log if not name.startswith(bookkeeping)]
        assert work == ["kernel survey", "kernel expose", "kernel encode", "cudaGraphLaunch", "kernel decode"]

    def test_polling_never_waits_and_sees_times_while_the_host_runs_ahead(self, stand_in, open_engine, small):
        engine, images, machine = open_engine(), on_gpu(stand_in, small), stand_in.machine
        job = job_for(images, out=images.reference)
        assert engine.timings(wait=False) is None and engine.timings(wait=True) is None
        machine.is_stalled = True
        engine.run(job)
        machine.log.clear()
        assert engine.timings(wait=False) is None
        for _ in range(3):
            for _ in range(5):
                engine.timings(wait=False)
                engine.run(job)
            machine.finish_all()
            engine.run(job)
            assert list(engine.timings(wait=False)) == LAYERS
        assert not WAITS & set(machine.log)

    def test_only_the_call_after_a_reading_has_events_in_its_graph(self, stand_in, open_engine, small):
        engine, job, nodes = open_engine(), job_for(small), []
        for is_read in (False, True, True, False, False):
            engine.run(job)
            nodes.append(stand_in.cudart.event_nodes)
            assert engine.total_ms() > 0
            assert not is_read or list(engine.timings(wait=True)) == LAYERS
        assert nodes == [0, 0, len(LAYERS) + 1, len(LAYERS) + 1, 0]

    def test_reading_the_times_of_an_untimed_call_leaves_its_result_alone(self, stand_in, open_engine, small):
        engine, stand_in.machine.is_stalled = open_engine(), True
        result = engine.run(job_for(on_gpu(stand_in, small)))
        assert list(engine.timings(wait=True)) == LAYERS
        assert_right(result.get(), job_for(small))

    def test_each_layer_gets_its_own_time_summed_over_tiles(self, stand_in, open_engine, render):
        engine = open_engine()
        stand_in.cudnn.cost_ms = lambda plan: 10 if is_transposed(plan) else 1
        engine.max_tile_px = 48 * 48
        for _ in range(2):
            engine.run(job_for(render.crop(48, 64)))
            assert engine.timings(wait=True) == pytest.approx({"down": 2, "up": 22, "out": 2}, abs=0.01)

    @pytest.mark.parametrize("failing", ["cudaStreamBeginCapture", "cudaGraphInstantiate", "cuDNN"])
    def test_a_failed_capture_falls_back_to_plain_launches_and_is_tried_again(
        self, stand_in, open_engine, small, failing
    ):
        stand_in.cudart.failures[failing] = "cudaErrorNotSupported"
        stand_in.cudnn.behaviour = lambda plan: "breaks capture" if failing == "cuDNN" else None
        engine, job = open_engine(), job_for(small)
        for _ in range(6):
            assert_right(engine.run(job), job)
        assert list(engine.timings(wait=True)) == LAYERS
        assert not engine.report()["graph"] and not stand_in.cudart.graphs
        assert len(engine.notices) == 1 and "capture failed" in engine.notices[0]
        stand_in.cudart.failures.clear()
        stand_in.cudnn.behaviour = lambda plan: None
        for _ in range(4):
            assert_right(engine.run(job), job)
        assert engine.report()["graph"]

    def test_a_graph_that_does_nothing_is_found_out_at_start(self, stand_in, open_engine, small, monkeypatch):
        monkeypatch.setattr(type(stand_in.cudart), "_cudaGraphLaunch", lambda *arguments: None)
        engine, job = open_engine(), job_for(small)
        for _ in range(2):
            assert_right(engine.run(job), job)
        assert "graph does not work" in engine.notices[0]

    def test_another_device_from_another_thread(self, stand_in, open_engine, small):
        stand_in.machine.device_count = 2
        engine, job, results = open_engine(1), job_for(small), []
        thread = threading.Thread(target=lambda: results.append(engine.run(job)))
        thread.start()
        thread.join()
        for result in (*results, engine.run(job)):
            assert_right(result, job)
        assert len(results) == 1 and stand_in.machine.device == 0


class TestStart:
    @pytest.mark.parametrize("fault", ["fails", "idles", "is wrong"])
    def test_a_bad_engine_is_passed_over(self, stand_in, open_engine, small, fault):
        first_seen = {}

        def behaviour(plan):
            first = first_seen.setdefault(str(plan["operationGraph"]), engine_of(plan))
            return fault if engine_of(plan) == first else None

        stand_in.cudnn.behaviour = behaviour
        engine, job = open_engine(), job_for(small)
        assert_right(engine.run(job), job)
        assert {refusal.partition(":")[0] for refusal in engine.refusals} == set(LAYERS)

    def test_with_no_transposed_engine_the_other_form_serves(self, stand_in, open_engine, small):
        stand_in.cudnn.behaviour = lambda plan: "fails" if is_transposed(plan) else None
        engine, job = open_engine(), job_for(small)
        assert_right(engine.run(job), job)
        assert engine.report()["layers"]["up"]["form"] == "joined"

    def test_with_no_sound_engine_cuda_fails_and_auto_moves_on(self, stand_in, monkeypatch):
        stand_in.cudnn.behaviour = lambda plan: "is wrong"
        monkeypatch.setattr(backends, "has_nvidia_gpu", lambda: True)
        with pytest.raises(EngineUnavailableError, match=r"no cuDNN engine can run down.*wrong result"):
            Denoiser(backend="cuda")
        with Denoiser() as denoiser:
            assert denoiser.backend != "cuda" and "not using CUDA: no cuDNN engine" in denoiser.notices[0]

    def test_a_missing_device_or_gpu_is_named(self, stand_in):
        with pytest.raises(EngineUnavailableError, match="no CUDA device 3: they are numbered 0 to 0"):
            CudaEngine(3)
        stand_in.cudart.failures["cudaGetDeviceCount"] = "cudaErrorNoDevice"
        with pytest.raises(EngineUnavailableError, match="no usable GPU"):
            CudaEngine(None)

    def test_a_missing_package_names_the_extra(self, monkeypatch):
        monkeypatch.setattr(libraries, "cudart", lambda: libraries._import("cuda.absent", "cuda-bindings"))
        with pytest.raises(EngineUnavailableError, match=r"cuda-bindings is not installed: .*`cuda` extra"):
            CudaEngine(None)


@pytest.mark.parametrize("options", [{}, {"hdr": False}], ids=str)
def test_the_built_in_model_through_the_denoiser(device, render, options):
    images = render.crop(45, 70)
    with Denoiser(quality="realtime", backend="cuda") as denoiser:
        on_host = denoiser(*images[:3], **options)
        from_device = denoiser(*on_gpu(device, images)[:3], **options).get()
        model = denoiser._models.choose(Mode("color", options.get("hdr", True), False, False, 2)).model
        wanted = work_out(job_for(images, *model))
        assert list(denoiser.timings) == [layer.name for layer in denoiser.network.layers]
    assert min(psnr_db(on_host, wanted), psnr_db(from_device, wanted)) >= FP16_FLOOR_DB


def test_peaks_are_work_over_time(stand_in, monkeypatch):
    for name, value in {"CHANNELS": 16, "SIDE_PX": 32, "COPY_BYTES": 1000}.items():
        monkeypatch.setattr(peak, name, value)
    stand_in.cudnn.cost_ms = lambda plan: 2
    assert peak.measure_peaks(None) == pytest.approx((32 * 32 * 16 * 16 * 9 / 2e-3, 2000 / 1e-6))


@pytest.mark.gpu
def test_peaks_are_those_of_a_gpu(real_gpu):
    multiply_adds_per_s, bytes_per_s = peak.measure_peaks(None)
    assert 1e11 < multiply_adds_per_s < 1e17 and 1e10 < bytes_per_s < 1e14
