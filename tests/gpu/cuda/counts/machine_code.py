"""What NVRTC makes of our convolution, read from NVIDIA's disassembly."""

import functools
import re
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from grainless.gpu.cuda.ops.policy import PipelineKey, allows_half_sums
from grainless.gpu.cuda.ops.steps import fused_step
from grainless.gpu.cuda.ops.tile_shapes import tilings_for
from grainless.gpu.cuda.runtime.api import Device
from grainless.gpu.cuda.runtime.nvrtc import compile_cubin

from ..stand_in.cudnn import ARCHITECTURES
from ..support import PLAIN_WIDTHS, random_network

_NAMES = {89: "GeForce RTX 4090", 90: "H100"}


class MachineCode(NamedTuple):
    before_products: int  # instructions between a chunk's barrier and its first product, by the longest way
    beside_products: int  # all of a chunk's that are not products, likewise
    registers: int
    spilled_bytes: int


def device_of(architecture):
    multiprocessors, shared_kib, *_ = ARCHITECTURES[architecture]
    shared_bytes = shared_kib << 10, (shared_kib + 1) << 10
    return Device(0, _NAMES.get(architecture, ""), architecture, multiprocessors, *shared_bytes, 13000)


def costliest_tilings(architecture, count=5):
    """The first guesses for `balanced` at 1080p, by layer, for the layers with the most multiply-adds."""
    device, network = device_of(architecture), random_network(PLAIN_WIDTHS)
    key = PipelineKey(network, 1088, 1920, allows_half_sums(device), "own")
    layers = sorted(network.layers, key=lambda layer: -layer.multiply_adds_per_px)[:count]
    return {each.name: tilings_for(fused_step(each, 1088, 1920), device, key.sums_in_half(each))[0] for each in layers}


def disassemble(cubin):
    (program,) = (file.locate() for file in metadata.files("nvidia-cuda-nvdisasm") if file.stem == "nvdisasm")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "layer.cubin")).write_bytes(cubin)
        return subprocess.run([program, "--print-code", path], capture_output=True, text=True, check=True).stdout


def _flow(listing):
    """Each instruction's operation, and the instructions that can come next."""
    texts, labels = [], {}
    for label, text in re.findall(r"^(\.L\w+):|^\s+/\*[0-9a-f]+\*/\s+(.*?)\s*;", listing, re.MULTILINE):
        if label:
            labels[label] = len(texts)
        else:
            texts.append(text)
    operations, successors = [], []
    for at, text in enumerate(texts):
        guard, operation, operands = re.match(r"(@\S+ )?(\w+)(.*)", text).groups()
        assert operation not in ("BRX", "JMP", "JMX", "RET"), f"cannot follow {text}"
        targets = [labels[re.search(r"\.L\w+", operands)[0]]] if operation in ("BRA", "CALL") else []
        goes_on = guard or operation not in ("BRA", "CALL", "EXIT") or "," in operands
        operations.append(operation)
        successors.append(targets + [at + 1] * bool(goes_on and at + 1 < len(texts)))
    return operations, successors


def count_instructions(listing):
    operations, successors = _flow(listing)
    (barrier,) = (at for at, operation in enumerate(operations) if operation == "BAR")
    # The chunks' loop is the smallest that holds the barrier, and has none inside it.
    loops = [(back, at) for at, following in enumerate(successors) for back in following if back <= barrier <= at]
    first, last = min(loops, key=lambda ends: ends[1] - ends[0])

    def longest_ways(start, stops_at=None):
        """The most instructions other than products that can run from `start` before each one of the loop."""
        lengths = {start: 0}
        for at in range(start, last):
            for following in successors[at] if at in lengths and operations[at] != stops_at else ():
                assert following > at, "there is a loop inside a chunk"
                lengths[following] = max(lengths.get(following, 0), lengths[at] + (operations[at] != "HMMA"))
        return lengths

    to_products = [length for at, length in longest_ways(barrier + 1, "HMMA").items() if operations[at] == "HMMA"]
    return max(to_products), longest_ways(first)[last] + 1


def usage(shape):
    """The cubin, its registers a thread, and the bytes that it spills."""
    cubin, log = compile_cubin(shape.source, shape.architecture)
    spills = re.findall(r"(\d+) bytes (?:spill|stack)", log)
    assert len(spills) >= 3
    return cubin, int(re.search(r"Used (\d+) registers", log)[1]), sum(map(int, spills))


@functools.cache
def machine_code(shape):
    cubin, registers, spilled_bytes = usage(shape)
    return MachineCode(*count_instructions(disassemble(cubin)), registers, spilled_bytes)
