"""Lets the card choose: times cuDNN's engines and our own kernels for each layer, on a thread of its own."""

import threading
import time
from itertools import product

from ...weights.errors import GrainlessError
from ..network import Layer
from .choices import ChoiceFile
from .kernel_store import KernelStore
from .launch import Kernels
from .pipeline import Pipeline
from .policy import PipelineKey
from .runtime import Arena, Card, on_device
from .selection import LayerSearch, Workbench, trusted_stages
from .stage import Queue, Stage
from .steps import Form, fused_step
from .turns import Turns, time_ms

ENGINES_TIMED = 100  # for each convolution: more than cuDNN suggests, in float and in half together
# For a whole network. Some engines are compiled as they are planned, so not all may get their turn.
BUDGET_S = 30.0

_ALWAYS_TIMED = 4  # of each convolution's plans, whatever is left of the budget
_CLOSE = 1.15  # one run is too rough to dismiss a rival that is within this of the leader
_MULTIPLY_ADDS_PER_BYTE = 100  # what a card does in the time that it moves one, roughly


class _CancelledError(Exception):
    pass


def _weight(layer: Layer, key: PipelineKey) -> float:
    """In proportion to the layer's part of a frame, as far as counts can tell."""
    step = fused_step(layer, key.height, key.width)
    return step.moved_bytes + step.multiply_adds / _MULTIPLY_ADDS_PER_BYTE


class Tuning:
    """Has its own stream, cuDNN handle and memory. `result`, `notices` and `refusals` are to be read once `is_done`."""

    def __init__(self, card: Card, kernels: Kernels, store: KernelStore, turns: Turns, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.result: Pipeline | None = None
        self.notices: list[str] = []
        self.refusals: list[str] = []
        self._card, self._kernels, self._store, self._turns = card, kernels, store, turns
        self._candidates_ms: dict[str, dict[str, float | None]] = {layer: {} for layer in pipeline.outputs}
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, name="grainless-tuning", daemon=True)
        self._thread.start()

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def cancel(self) -> None:
        self._cancelled.set()
        if threading.current_thread() is not self._thread:
            self.wait()

    def _run(self) -> None:
        key, encoding = self.pipeline.key, self.pipeline.encoding
        try:
            with on_device(self._card.ordinal):
                bench = Workbench(self._card, Queue(self._kernels), Arena(), {}, self.refusals, self.notices)
                stages, psnr_db = trusted_stages(bench, key, encoding, lambda allowed: self._fastest(bench, allowed))
                bench.queue.stream.synchronize()
            self.result = Pipeline(key, encoding, stages, is_tuned=True)
            self.result.psnr_db, self.result.candidates_ms = psnr_db, self._candidates_ms
            # Otherwise a passing trouble, such as a full card, would keep our kernels out for good.
            if self._store.has_judged(key.shapes(self._card)):
                ChoiceFile(self._card, key).write(self.result.choices)
        except _CancelledError:
            return
        except (GrainlessError, OSError, RuntimeError) as error:
            self.notices.append(
                f"the CUDA engine {'cannot keep its tuning' if self.result else 'runs untuned'}: {error}"
            )

    def _fastest(self, bench: Workbench, key: PipelineKey) -> list[Stage]:
        """Each layer gets its share of the budget, the lightest first, so that the heaviest gets what is left."""
        bench.own_kernels = self._store.tried(key.shapes(self._card), self._cancelled)
        waiting = sorted(key.network.layers, key=lambda layer: _weight(layer, key))
        stages, end_s = {}, time.monotonic() + BUDGET_S
        while waiting:
            share = _weight(waiting[0], key) / sum(_weight(layer, key) for layer in waiting)
            layer, forms = waiting[0], key.forms(waiting.pop(0))
            search, seconds = LayerSearch(bench, key, layer), share * (end_s - time.monotonic()) / len(forms)
            # Our own few plans come first and take no time, which leaves that to cuDNN's.
            start_s, timed = time.monotonic(), []
            for turn, form in enumerate(reversed(forms), 1):
                if best := self._race(bench, search, form, deadline_s=start_s + turn * seconds):
                    timed.append(best)
            # In a tie cuDNN wins, as the better proven.
            stages[layer] = min(reversed(timed), key=lambda entry: entry[0])[1] if timed else search.any_sound()
        return [stages[layer] for layer in key.network.layers]

    def _race(self, bench: Workbench, search: LayerSearch, form: Form, deadline_s: float) -> tuple[float, Stage] | None:
        """Every plan gets one timed run. Only one that comes near the lead is checked, and timed with care."""
        variant, offers = search.options(form)
        times_ms = self._candidates_ms[variant.layer.name]

        def measure_ms(stage: Stage, carefully: bool) -> float:
            if self._cancelled.is_set():
                raise _CancelledError
            times_ms[stage.label] = None
            if not (calls := search.checked(stage) if carefully else search.started(stage)):
                return float("inf")
            times_ms[stage.label] = ms = time_ms(
                bench.queue.stream, calls, self._turns.between_frames, 4 if carefully else 1
            )
            return ms

        if (best := search.first_sound(form)) is None:
            return None
        best_ms = measure_ms(best, carefully=True)
        # A form's convolutions do not affect each other, so each is varied on its own.
        exhausted: set[int] = set()
        for rank, position in product(range(1, ENGINES_TIMED), range(len(offers))):
            if rank >= _ALWAYS_TIMED and time.monotonic() > deadline_s:
                break
            if position in exhausted or not (plan := offers[position].worth_timing(rank)):
                exhausted.add(position)
            elif plan is not best.plans[position]:
                rival = Stage(variant, [plan if at == position else kept for at, kept in enumerate(best.plans)])
                if measure_ms(rival, carefully=False) < _CLOSE * best_ms:
                    best_ms, best = min((best_ms, best), (measure_ms(rival, True), rival), key=lambda entry: entry[0])
        return best_ms, best
