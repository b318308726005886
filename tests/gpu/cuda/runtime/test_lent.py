"""CUDA tensors of other libraries: our work must come after their owner's, and before what the owner does next."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.arrays import as_array, own_copy
from grainless.gpu.known_answer import agrees


class Tensor:
    """As in torch/_tensor.py: the interface names no stream, and DLPack makes only the consumer wait."""

    device = "cuda:0"

    def __init__(self, stand_in, stream, values):
        self._machine, self._stream = stand_in.machine, stream
        with stream:
            self.array = stand_in.cupy.asarray(np.ascontiguousarray(values))

    @property
    def __cuda_array_interface__(self):
        stated = self.array.__cuda_array_interface__
        return {key: stated[key] for key in ("typestr", "shape", "strides", "data")} | {"version": 2}

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        mark = self._machine.mark(self._stream.ptr)
        self._machine.enqueue(stream, lambda: self._machine.reach(mark))
        return self.array


@pytest.fixture(params=["PyTorch", "another library"])
def side_stream(request, stand_in, monkeypatch):
    stream = stand_in.cupy.cuda.Stream(non_blocking=True)
    cuda = SimpleNamespace(current_stream=lambda device: SimpleNamespace(cuda_stream=stream.ptr))
    stream.is_torchs = request.param == "PyTorch"
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, cuda=cuda) if stream.is_torchs else None)
    return stream


@pytest.mark.parametrize("blends", [False, True])
def test_a_side_stream_may_reuse_the_inputs_and_read_the_result_at_once(stand_in, side_stream, render, blends):
    small = render.crop(14, 30)
    motion = np.full((14, 30, 2), 0.5, np.float32)
    with Denoiser(backend="cuda", quality="realtime") as denoiser:
        ours, theirs = (denoiser.history(), denoiser.history()) if blends else (None, None)
        for gain in (1, 1.1, 1.2):
            images = small.color * np.float32(gain), small.albedo, small.normal
            wanted = denoiser(*images, motion=motion, history=ours)
            *inputs, moved, out = (Tensor(stand_in, side_stream, each) for each in (*images, motion, 0 * images[0]))
            assert denoiser(*inputs, motion=moved, history=theirs, out=out) is out
            with side_stream:
                for tensor in (*inputs, moved):
                    tensor.array.set(np.zeros(tensor.array.shape, np.float32))
                np.testing.assert_array_equal(out.array.get(), wanted)


def test_the_host_waits_only_for_an_owner_whose_stream_is_unknown(stand_in, side_stream, render):
    color, out = (Tensor(stand_in, side_stream, render.color[:14, :30]) for _ in range(2))
    with Denoiser(backend="cuda", quality="realtime") as denoiser:
        stand_in.machine.is_stalled = True
        for stream, waits in ((None, None), (None, not side_stream.is_torchs), (side_stream, False)):
            denoiser(color, out=out, stream=stream)
            assert waits in (None, not stand_in.machine.streams[denoiser.engine._queue.stream.handle].pending)


def test_the_viewers_copy_comes_after_the_owners_work(stand_in, side_stream, render):
    copy = own_copy(as_array("color", Tensor(stand_in, side_stream, render.color[:4, :5])))
    np.testing.assert_array_equal(copy.get(), render.color[:4, :5])


@pytest.mark.gpu
@pytest.mark.parametrize("on_a_side_stream", [False, True])
@pytest.mark.parametrize("through_dlpack", [False, True])
def test_real_pytorch_tensors(real_gpu, render, on_a_side_stream, through_dlpack):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch was built without CUDA")
    from tests.support.tensor import Tensor as OnlyDlpack

    lend, images = OnlyDlpack if through_dlpack else lambda tensor: tensor, render.mirrored_to(1080, 1920)[:3]
    stream = torch.cuda.Stream() if on_a_side_stream else torch.cuda.default_stream()
    with Denoiser(backend="cuda", quality="realtime") as denoiser, torch.cuda.stream(stream):
        wanted = denoiser(*images)
        sources = [torch.as_tensor(np.ascontiguousarray(image), device="cuda") for image in images]
        for _ in range(4):
            *inputs, out = (torch.zeros_like(sources[0]) for _ in range(4))
            torch.cuda._sleep(50_000_000)  # cycles, so that the inputs are written late
            for tensor, source in zip(inputs, sources, strict=True):
                tensor.copy_(source)
            denoiser(*map(lend, inputs), out=lend(out))
            result = out.clone()
            for tensor in inputs:
                tensor.zero_()
            assert agrees(result.cpu().numpy(), wanted)
        assert agrees(torch.as_tensor(denoiser(*sources), device="cuda").cpu().numpy(), wanted)
        channels_first = sources[0].permute(2, 0, 1).half().contiguous().permute(1, 2, 0)
        np.testing.assert_array_equal(own_copy(as_array("color", channels_first)).get(), channels_first.cpu().numpy())
