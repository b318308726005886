"""Prints the table in docs/cuda.md, and then what NVRTC makes of each of the costliest layers."""

import os
import tempfile

from grainless.app.gl.egl import HeadlessContext

from .. import real_cupy
from ..stand_in import install
from . import frames, python_time
from .machine_code import costliest_tilings, machine_code


def main():
    real_kernels = python_time.real_kernels(real_cupy.load())
    layers = [(sm, name, tiling) for sm in (89, 90) for name, tiling in costliest_tilings(sm).items()]
    gaps = [machine_code(tiling.shape).before_products for *_, tiling in layers]
    stand_in = install(setattr)
    with HeadlessContext():
        at_rest, moving = frames.pictures_copied(stand_in)
    packing_us = ", ".join(f"{time_us:.1f}" for time_us in python_time.packing_us(stand_in, real_kernels))
    rows = {
        "Full pictures copied in a viewer frame, at rest and moving": f"{at_rest}, {moving}",
        "Event nodes in the graph when nobody reads layer times": frames.event_nodes(stand_in),
        "Allocations in a steady frame with a history": frames.allocations(stand_in),
        "Instructions between a chunk's barrier and its first product": f"{min(gaps)} to {max(gaps)}",
        "CuPy's packing of our arguments, in microseconds: a call, and its blend": packing_us,
        # Last, because it leaves the driver silenced.
        "All the Python of a call, in microseconds": f"{python_time.call_us(stand_in, real_kernels):.0f}",
    }
    print("| Work | Count |", "|---|--:|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    print("\n| sm | Layer | Shape | Before the products | All but products | Registers | Spilled bytes |")
    print("|---|---|---|--:|--:|--:|--:|")
    for sm, name, tiling in layers:
        print(f"| {sm} | {name} | {tiling.label} | {' | '.join(map(str, machine_code(tiling.shape)))} |")


with tempfile.TemporaryDirectory() as cache:
    os.environ.update(GRAINLESS_CACHE=cache, GRAINLESS_CUDA_KERNELS="cudnn", CUPY_CACHE_IN_MEMORY="1")
    main()
