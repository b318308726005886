"""Our warp instructions, emulated or real, against the layouts that NVIDIA's CUTLASS states for them."""

import re
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from grainless.gpu.cuda.ops import launch, mma_conv
from grainless.gpu.cuda.runtime.api import Stream, find_device, on_device, upload_all
from grainless.gpu.cuda.runtime.nvrtc import compile_cubin

PROBE = """
struct Probe { const Vector* a; const unsigned* b; const float* c; Vector* loaded; float* d; };

extern "C" __global__ void layer(const Probe p) {
    extern __shared__ Vector rows[];
    const int lane = threadIdx.x;
    const Address row = shared_address(rows + lane);
    start_copy(row, p.a + lane, true);
    finish_copies();
    __syncthreads();
    p.loaded[lane] = load_matrix(row);
    Sums sums;
    for (int at = 0; at < 4; ++at) {
#if HALF_SUMS
        sums.d[at / 2] = to_halves(p.c[4 * lane + at / 2 * 2], p.c[4 * lane + at / 2 * 2 + 1]);
#else
        sums.d[at] = p.c[4 * lane + at];
#endif
    }
    multiply_add(sums.d, p.a[lane], p.b[2 * lane], p.b[2 * lane + 1]);
    for (int at = 0; at < 4; ++at) p.d[4 * lane + at] = half_to_float(sums.word(at / 2) >> at % 2 * 16);
}
"""


def cute_layout(header, after, name):
    """(lanes, values): where CuTe says that each value of each lane lies."""
    try:
        (path,) = (file.locate() for file in metadata.files("nvidia-cutlass") if file.name == header)
    except metadata.PackageNotFoundError:
        pytest.skip("nvidia-cutlass is not installed")
    text = Path(path).read_text(encoding="utf-8")
    stated = re.search(rf"using {name}\s*=([^;]+);", text[text.index(after) :])[1]
    sizes, strides = ([int(number) for number in re.findall(r"_(\d+)", part)] for part in stated.split("Stride", 1))
    # The first index runs fastest, and the lanes come first.
    places = np.tensordot(strides, np.indices(sizes), 1).ravel(order="F")
    return places.reshape(-1, 32).T


def check(half_sums):
    device = find_device(None)
    product = "MMA_Traits<SM80_16x8x16_F16F16F16F16_TN>"
    a_at, b_at = (cute_layout("mma_traits_sm80.hpp", product, name) for name in ("ALayout", "BLayout"))
    c_at = cute_layout("mma_traits_sm80.hpp", "namespace cute", "SM80_16x8_Row")
    bits_at = cute_layout("copy_traits_sm75.hpp", "Copy_Traits<SM75_U32x4_LDSM_N>", "DstLayout")
    a, b, c = (np.random.default_rng(0).integers(-8, 9, shape) for shape in ((16, 16), (8, 16), (16, 8)))
    held = [each.ravel(order="F")[at] for each, at in ((a, a_at), (b, b_at), (c, c_at))]
    loaded, d = np.zeros((32, 8), np.float16), np.zeros((32, 4), np.float32)

    warp = (Path(launch.__file__).parents[1] / "kernels" / "warp.cuh").read_text(encoding="utf-8")
    with on_device(device.ordinal):
        cubin, stream = (
            compile_cubin(f"#define HALF_SUMS {int(half_sums)}\n{warp}{PROBE}", device.architecture)[0],
            Stream(),
        )
        _buffer, addresses = upload_all(stream, [*map(np.asarray, held, ("f2", "f2", "f4")), loaded, d])
        argument = np.array(addresses, np.uint64)
        pointers, function = np.array([argument.ctypes.data], np.uintp), mma_conv.MmaKernel(cubin, device).function
        mma_conv._call("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 512, stream.handle, pointers.ctypes.data, 0)
        stream.download(addresses[3], loaded)
        stream.download(addresses[4], d)
    np.testing.assert_array_equal(loaded, held[0].ravel()[bits_at[:, ::16] // 16])
    np.testing.assert_array_equal(d, (a @ b.T + c).ravel(order="F")[c_at])


@pytest.mark.parametrize(("architecture", "half_sums"), [(75, False), (86, False), (86, True)])
def test_the_emulation_agrees_with_cutlass(install_stand_in, architecture, half_sums):
    install_stand_in(architecture)
    check(half_sums)


@pytest.mark.gpu
@pytest.mark.parametrize("half_sums", [False, True])
def test_the_gpu_agrees_with_cutlass(real_gpu, half_sums):
    if half_sums and find_device(None).architecture < 80:
        pytest.skip("sm_75 never sums in half")
    check(half_sums)
