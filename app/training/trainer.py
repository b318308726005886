"""The training loop, with checkpoints."""

import io
from pathlib import Path

import torch

from ...gpu.network import build_network
from ...gpu.transfer import Image
from ...weights.atomic import write_atomically
from ...weights.errors import GrainlessError
from ...weights.tza import Tensors
from . import model, soap
from .batches import Examples
from .parameters import export
from .schedule import Schedule

_SPIKE_LIMIT = 2.0  # times the usual norm of the gradient


class Trainer:
    def __init__(self, examples: Examples, initial: dict[str, Image], schedule: Schedule) -> None:
        # The order of a sum depends on the number of threads, and a network this small gains little from more.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self.step, self.schedule = 0, schedule
        self._examples = examples
        self._network = build_network(export(initial), "realtime")
        self._matrices = {name: torch.tensor(matrix, requires_grad=True) for name, matrix in initial.items()}
        self._states = {name: soap.new_state(matrix) for name, matrix in self._matrices.items()}
        self._usual_norm = 1.0

    def advance(self) -> float:
        """Takes one step and returns its loss."""
        schedule = self.schedule
        inputs, targets, whites = map(
            torch.from_numpy, self._examples.batch(self.step, schedule.is_refining(self.step))
        )
        leak, decay = schedule.leak(self.step), schedule.weight_decay(self.step)
        outputs = model.forward(self._network, self._matrices, inputs.flatten(0, 1).permute(0, 3, 1, 2), leak)
        loss = model.loss(outputs, targets.permute(0, 3, 1, 2), whites, schedule.flat_loss_share(self.step))
        loss.backward()
        limit = _SPIKE_LIMIT * self._usual_norm
        norm = float(torch.nn.utils.clip_grad_norm_(self._matrices.values(), limit, error_if_nonfinite=True))
        self._usual_norm += 0.02 * (min(norm, limit) - self._usual_norm)
        with torch.no_grad():
            for layer in self._network.layers:
                matrix = self._matrices[layer.name]
                direction = soap.direction(self._states[layer.name], matrix.grad, self.step)
                matrix -= schedule.learning_rate(self.step, layer.level) * (direction + decay * matrix)
                matrix.grad = None
        self.step += 1
        return float(loss.detach())

    def tensors(self) -> Tensors:
        return export({name: matrix.detach().numpy() for name, matrix in self._matrices.items()})

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        torch.save((self.step, self._matrices, self._states, self._usual_norm), buffer)
        write_atomically(path, buffer.getvalue())

    def load(self, path: Path) -> None:
        try:
            self.step, self._matrices, self._states, self._usual_norm = torch.load(path, weights_only=True)
        except Exception:  # torch raises many kinds for a damaged file
            raise GrainlessError(f"{path} is not a usable checkpoint: delete it to train from the start") from None
