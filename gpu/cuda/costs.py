"""Counts the work of a network in each decoder form. No card is needed: `python -m grainless.gpu.cuda.costs FILE...`"""

import sys
from dataclasses import dataclass
from pathlib import Path

from ...weights.errors import GrainlessError
from ...weights.tza import read_tza
from ..network import Network, build_network, padded_px
from .layout import Layout
from .steps import Convolve, Form, layer_steps


@dataclass(frozen=True)
class Cost:
    multiply_adds: int  # the channels added as padding included
    moved_bytes: int  # if each step reads its inputs and weights once and writes its output once
    memory_bytes: int  # all activations and cuDNN's workspace


def network_cost(network: Network, decoder: Form, height: int, width: int) -> Cost:
    size = padded_px(height), padded_px(width)
    steps = [
        step for layer in network.layers for step in layer_steps(layer, decoder if layer.skip else Form.PLAIN, *size)
    ]
    multiply_adds = sum(step.convolution.multiply_adds for step in steps if isinstance(step, Convolve))
    return Cost(multiply_adds, sum(step.moved_bytes for step in steps), Layout(steps).size_bytes)


def print_table(paths: list[Path]) -> None:
    print(
        "| Model at 1920x1080 | Decoder form | Multiply-adds | Bytes moved | Bytes of memory |\n|---|---|--:|--:|--:|"
    )
    for path in paths:
        network = build_network(read_tza(path), path.stem)
        for form in (Form.JOINED, Form.TRANSPOSED):
            cost = network_cost(network, form, 1080, 1920)
            print(f"| `{path.stem}` | {form} | {cost.multiply_adds:,} | {cost.moved_bytes:,} | {cost.memory_bytes:,} |")


if __name__ == "__main__":
    try:
        print_table([Path(name) for name in sys.argv[1:]])
    except GrainlessError as error:
        sys.exit(str(error))
