"""Counts the work of a frame, from the steps that the engine runs. No GPU is needed."""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from ...weights.errors import GrainlessError
from ...weights.tza import read_tza
from ..network import Network, build_network, padded_px
from .ops.memory_plan import MemoryPlan
from .ops.pre_post import surrounding_bytes
from .ops.steps import Form, layer_steps

_SIZE_PX = 1080, 1920


@dataclass(frozen=True)
class Cost:
    launches: int
    multiply_adds: int  # the channels added as padding included
    moved_bytes: int  # if each step reads its inputs and weights once and writes its output once
    memory_bytes: int  # all activations and cuDNN's workspace


def network_cost(network: Network, form: Form, height: int, width: int, *, whole_frame: bool = False) -> Cost:
    """Of the layers, each in `form` if it can take it. `whole_frame` adds the kernels before and after them."""
    size = padded_px(height), padded_px(width)
    steps = [
        step
        for layer in network.layers
        for step in layer_steps(layer, form if layer.skip or form is Form.OWN else Form.PLAIN, *size)
    ]
    moved_bytes = [step.moved_bytes for step in steps]
    if whole_frame:
        moved_bytes += surrounding_bytes(height, width, network.in_channels, steps[0].reads[0]).values()
    multiply_adds = sum(step.multiply_adds for step in steps)
    return Cost(len(moved_bytes), multiply_adds, sum(moved_bytes), MemoryPlan(steps).size_bytes)


def _frame_cost(path: Path, form: Form) -> Cost:
    return network_cost(build_network(read_tza(path), path.stem), form, *_SIZE_PX, whole_frame=True)


def print_table(paths: list[Path]) -> None:
    print("| Model at 1920x1080 | Form | Launches | Multiply-adds | Bytes moved | Bytes of memory |")
    print("|---|---|--:|--:|--:|--:|")
    for path in paths:
        for form in (Form.JOINED, Form.TRANSPOSED, Form.OWN):
            cost = _frame_cost(path, form)
            counts = cost.launches, cost.multiply_adds, cost.moved_bytes, cost.memory_bytes
            print(f"| `{path.stem}` | {form} | {' | '.join(f'{count:,}' for count in counts)} |")


def print_json(path: Path) -> None:
    """cuDNN's are the counts of its cheaper form."""
    costs = {"own": _frame_cost(path, Form.OWN), "cudnn": _frame_cost(path, Form.TRANSPOSED)}
    counts = {
        kernels: {"launches": cost.launches, "bytes": cost.moved_bytes, "multiply_adds": cost.multiply_adds}
        for kernels, cost in costs.items()
    }
    print(json.dumps(counts))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m grainless.gpu.cuda.costs", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.tza")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    options = parser.parse_args()
    try:
        if options.json:
            for path in options.files:
                print_json(path)
        else:
            print_table(options.files)
    except GrainlessError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
