"""Turns the network's description into an ncnn model."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import ncnn

from ..engine import EngineUnavailableError
from ..network import INPUT, Network

_PARAM_MAGIC = 7767517
_FLOAT32_TAG = bytes(4)


def param_text(network: Network) -> str:
    """Each layer's output blob has the layer's name. The numbered arguments are those of ncnn's operator list."""
    lines: list[str] = []
    blobs: set[str] = set()
    skips = {layer.skip for layer in network.layers}
    reads: Counter[str] = Counter()

    def add(operator: str, inputs: list[str], outputs: list[str], arguments: str = "") -> str:
        lines.append(
            " ".join(map(str, [operator, outputs[0], len(inputs), len(outputs), *inputs, *outputs, arguments]))
        )
        blobs.update(outputs)
        return outputs[0]

    def read(tensor: str) -> str:
        """A blob may have one reader only, so a skip tensor is split."""
        if tensor not in skips:
            return tensor
        if not reads[tensor]:
            add("Split", [tensor], [f"{tensor}.1", f"{tensor}.2"])
        reads[tensor] += 1
        return f"{tensor}.{reads[tensor]}"

    add("Input", [], [INPUT])
    for layer in network.layers:
        blob = read(layer.source)
        if layer.skip:
            blob = add("Interp", [blob], [f"{layer.name}.upsampled"], "0=1 1=2.0 2=2.0")
            blob = add("Concat", [blob, read(layer.skip)], [f"{layer.name}.joined"], "0=0")
        padded_with_bias_and_relu = f"0={layer.out_channels} 1=3 4=1 5=1 6={layer.weight.size} 9=1"
        output = f"{layer.name}.full" if layer.pool else layer.name
        add("Convolution", [blob], [output], padded_with_bias_and_relu)
        if layer.pool:
            add("Pooling", [output], [layer.name], "0=0 1=2 2=2")
    return "\n".join([str(_PARAM_MAGIC), f"{len(lines)} {len(blobs)}", *lines, ""])


def load_model(network: Network, gpu: int | None, thread_count: int) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = thread_count
    net.opt.use_vulkan_compute = gpu is not None
    # Winograd transforms magnify rounding, so lower precision would lose parity with OIDN.
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if gpu is not None:
        net.set_vulkan_device(gpu)
    net.load_param_mem(param_text(network))
    # From a file, because ncnn keeps pointers into weights that it is given in memory.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "weights.bin")
        path.write_bytes(b"".join(_FLOAT32_TAG + one.weight.tobytes() + one.bias.tobytes() for one in network.layers))
        if net.load_model(str(path)) != 0:
            raise EngineUnavailableError(f"ncnn could not load {network.name} on this device")
    return net
