"""The training loop, with checkpoints."""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import torch
from tqdm import tqdm

from ...gpu.network import Layer, build_network
from ...gpu.transfer import Image
from ...weights.atomic import write_atomically
from ...weights.errors import GrainlessError
from ...weights.tza import Tensors, write_tza
from . import model, soap
from .batches import Examples
from .parameters import ON_PU_CURVE, Normalisation, export
from .schedule import Schedule, Stage

_CHECKPOINT_STEPS = 500
_SPIKE_LIMIT = 2.0  # times the usual norm of the gradient
_PARTS = 2  # of a step's batch, each on a thread of its own: layers this small are too quick to share among threads
# Twice as fast where the processor has it, and far slower where it must be imitated.
_QUICK_DTYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Objective(Protocol):
    """What a network is trained for."""

    normalisation: Normalisation

    def loss(self, run: Callable[[Any], Any], step: int, part: int, stage: Stage) -> Any:
        """Of one part of that step's batch. `run` is the network, on (N, C, H, W)."""


class Denoising:
    normalisation = ON_PU_CURVE

    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def loss(self, run: Callable[[Any], Any], step: int, part: int, stage: Stage) -> Any:
        inputs, targets, whites = map(torch.from_numpy, self._examples.batch(step, part, stage.is_refining))
        return model.loss(run(inputs.flatten(0, 1)), targets, whites, stage.flat_loss_share)


def _prepare_thread() -> None:
    torch.set_num_threads(1)  # the order of a sum depends on their number
    torch.set_flush_denormal(True)


class Trainer:
    def __init__(self, objective: Objective, initial: dict[str, Image], schedule: Schedule) -> None:
        _prepare_thread()
        self.step, self.schedule = 0, schedule
        self._objective = objective
        self._layers = build_network(export(initial), "realtime").layers
        self._matrices = {name: torch.tensor(matrix, requires_grad=True) for name, matrix in initial.items()}
        self._states = {name: soap.new_state(matrix) for name, matrix in self._matrices.items()}
        self._usual_norm = 1.0
        self._threads = ThreadPoolExecutor(_PARTS, initializer=_prepare_thread)

    def advance(self) -> float:
        """Takes one step and returns its loss."""
        stage = self.schedule.stage(self.step)
        losses, gradients = zip(*self._threads.map(partial(self._gradients, stage), range(_PARTS)), strict=True)
        for matrix, *parts in zip(self._matrices.values(), *gradients, strict=True):
            matrix.grad = torch.stack(parts).mean(0)
        limit = _SPIKE_LIMIT * self._usual_norm
        norm = float(torch.nn.utils.clip_grad_norm_(self._matrices.values(), limit, error_if_nonfinite=True))
        self._usual_norm += 0.02 * (min(norm, limit) - self._usual_norm)
        list(self._threads.map(partial(self._update, stage), self._layers))
        self.step += 1
        return fmean(losses)

    def _gradients(self, stage: Stage, part: int) -> tuple[float, Any]:
        dtype = _QUICK_DTYPE if stage.may_round else torch.float32
        run = partial(model.forward, self._matrices, leak=stage.leak, norm=self._objective.normalisation, dtype=dtype)
        loss = self._objective.loss(run, self.step, part, stage)
        return float(loss.detach()), torch.autograd.grad(loss, list(self._matrices.values()))

    def _update(self, stage: Stage, layer: Layer) -> None:
        matrix = self._matrices[layer.name]
        with torch.no_grad():
            direction = soap.direction(self._states[layer.name], matrix.grad, self.step, _QUICK_DTYPE)
            matrix -= self.schedule.learning_rate(self.step, layer.level) * (direction + stage.weight_decay * matrix)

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
