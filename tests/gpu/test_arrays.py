"""Tensors of other libraries. Those that are not installed are covered by objects that speak one protocol each."""

from types import SimpleNamespace

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.arrays import as_array, own_copy
from grainless.gpu.cuda.runtime import libraries
from tests.support.tensor import Tensor


def by_dlpack(array):
    return Tensor(array)


def by_interface(array):
    return SimpleNamespace(__array_interface__=array.__array_interface__, owner=array)


def by_method(array):
    return type("Tensor", (), {"__array__": lambda self, dtype=None, copy=None: array})()


def in_torch(array):
    return pytest.importorskip("torch").from_numpy(array).requires_grad_()


def in_jax(array):
    return pytest.importorskip("jax.numpy").asarray(array)


def in_warp(array):
    warp = pytest.importorskip("warp")
    return warp.array(array, dtype=warp.vec3, device="cpu")


def in_drjit(array):
    return pytest.importorskip("drjit.scalar").TensorXf(array)


@pytest.fixture(scope="module")
def denoiser():
    with Denoiser(quality="realtime", backend="cpu") as opened:
        yield opened


@pytest.fixture
def images(render):
    return [image.copy() for image in render.crop(20, 24)[:3]]


@pytest.mark.parametrize("wrap", [by_dlpack, by_interface, by_method, memoryview, in_torch, in_jax, in_warp, in_drjit])
def test_any_tensor_gives_numpys_result(denoiser, images, wrap):
    assert np.array_equal(denoiser(*map(wrap, images)), denoiser(*images))


@pytest.mark.parametrize("wrap", [by_dlpack, by_interface, in_torch])
def test_nothing_is_copied_so_a_tensor_can_be_out(denoiser, images, wrap):
    memory = np.zeros_like(images[0])
    out = wrap(memory)
    assert np.shares_memory(as_array("color", out), memory)
    if wrap is not by_interface and np.lib.NumpyVersion(np.__version__) < "2.2.5":
        with pytest.raises(ValueError, match="needs NumPy"):
            denoiser(*images, out=out)
        return
    assert denoiser(*images, out=out) is out
    assert np.array_equal(memory, denoiser(*images))


def test_out_is_refused_if_it_may_be_a_copy(denoiser, images):
    with pytest.raises(TypeError, match="out must be"):
        denoiser(images[0], out=by_method(images[1]))


@pytest.mark.parametrize(
    "halve", [lambda array: in_torch(array).bfloat16(), lambda array: in_jax(array).astype("bfloat16")]
)
def test_bfloat16_is_widened(halve):
    exact = np.arange(48, dtype=np.float32).reshape(4, 4, 3) / 8
    assert np.array_equal(as_array("color", halve(exact)), exact)


def test_a_cuda_tensor_stays_on_the_gpu_and_its_stream_is_heeded(monkeypatch):
    view = SimpleNamespace(__cuda_array_interface__={"data": "through CuPy"})
    cuda = SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=5))
    monkeypatch.setattr(libraries, "cupy", lambda: SimpleNamespace(from_dlpack=lambda tensor: view, cuda=cuda))
    tensor, lent = (
        SimpleNamespace(__dlpack_device__=lambda: (2, 0)),
        {"data": "through CuPy", "version": 3, "stream": 5},
    )
    assert as_array("color", tensor).__cuda_array_interface__ == lent
    tensor.__cuda_array_interface__ = {"version": 2}
    assert as_array("color", tensor).__cuda_array_interface__ == lent
    tensor.__cuda_array_interface__ = {"version": 3, "stream": 7}
    assert as_array("color", tensor) is tensor


def test_a_tensor_that_refuses_is_named():
    class Sparse(Tensor):
        def __dlpack__(self, **_options):
            raise BufferError("it is sparse")

    with pytest.raises(TypeError, match=r"albedo is a Sparse .*it is sparse"):
        as_array("albedo", Sparse(np.zeros(1)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_an_own_copy_is_packed_float32_and_outlives_the_original(dtype):
    original = np.arange(48, dtype=dtype).reshape(3, 4, 4)
    for view in original, original.transpose(1, 0, 2)[::-1, :, :2]:
        expected, copy = view.tolist(), own_copy(view)
        original += 1
        assert copy.tolist() == expected and copy.dtype == np.float32 and copy.flags.c_contiguous
