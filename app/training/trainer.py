"""The training loop, with checkpoints."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from tqdm import tqdm

from ...gpu.network import build_network
from ...gpu.transfer import Image
from ...weights.atomic import write_atomically
from ...weights.errors import GrainlessError
from ...weights.tza import Tensors, write_tza
from . import model, soap
from .batches import Examples
from .parameters import ON_PU_CURVE, Normalisation, export
from .schedule import Schedule

_CHECKPOINT_STEPS = 500
_SPIKE_LIMIT = 2.0  # times the usual norm of the gradient


class Objective(Protocol):
    """What a network is trained for."""

    normalisation: Normalisation

    def loss(self, run: Callable[[Any], Any], step: int, schedule: Schedule) -> Any:
        """Of that step's batch. `run` is the network, on (N, C, H, W)."""


class Denoising:
    normalisation = ON_PU_CURVE

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def loss(self, run: Callable[[Any], Any], step: int, schedule: Schedule) -> Any:
        inputs, targets, whites = map(torch.from_numpy, self._examples.batch(step, schedule.is_refining(step)))
        outputs = run(inputs.flatten(0, 1).permute(0, 3, 1, 2))
        return model.loss(outputs, targets.permute(0, 3, 1, 2), whites, schedule.flat_loss_share(step))


class Trainer:
    def __init__(self, objective: Objective, initial: dict[str, Image], schedule: Schedule) -> None:
        # The order of a sum depends on the number of threads, and a network this small gains little from more.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self.step, self.schedule = 0, schedule
        self._objective = objective
        self._network = build_network(export(initial), "realtime")
        self._matrices = {name: torch.tensor(matrix, requires_grad=True) for name, matrix in initial.items()}
        self._states = {name: soap.new_state(matrix) for name, matrix in self._matrices.items()}
        self._usual_norm = 1.0

    def advance(self) -> float:
        """Takes one step and returns its loss."""
        schedule = self.schedule
        leak, decay = schedule.leak(self.step), schedule.weight_decay(self.step)
        run = partial(model.forward, self._network, self._matrices, leak=leak, norm=self._objective.normalisation)
        loss = self._objective.loss(run, self.step, schedule)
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
        matrices = {name: matrix.detach().numpy() for name, matrix in self._matrices.items()}
        return export(matrices, self._objective.normalisation)

    def finish(self, checkpoint: Path) -> Tensors:
        """Takes the steps that the checkpoint lacks. A usable model so far lies beside it."""
        if checkpoint.exists():
            self.load(checkpoint)
        steps = self.schedule.total_steps
        with tqdm(desc="training", total=steps, initial=self.step, unit="step", disable=None) as progress:
            while self.step < steps:
                progress.set_postfix(loss=f"{self.advance():.4f}", refresh=False)
                progress.update()
                if self.step % _CHECKPOINT_STEPS == 0 or self.step == steps:
                    self.save(checkpoint)
                    write_tza(checkpoint.with_suffix(".tza"), self.tensors())
        return self.tensors()

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        torch.save((self.step, self._matrices, self._states, self._usual_norm), buffer)
        write_atomically(path, buffer.getvalue())

    def load(self, path: Path) -> None:
        try:
            self.step, self._matrices, self._states, self._usual_norm = torch.load(path, weights_only=True)
        except Exception:  # torch raises many kinds for a damaged file
            raise GrainlessError(f"{path} is not a usable checkpoint: delete it to train from the start") from None
