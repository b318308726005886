"""Lets the GPU choose: times cuDNN's engines and our own kernels for each layer."""

import math
import time
from itertools import product

from ...weights.errors import GrainlessError
from ..network import Layer
from .ops.layer_plan import LayerPlan
from .ops.policy import PipelineKey
from .ops.steps import Form, fused_step
from .pipeline import Pipeline
from .runtime.api import Work
from .runtime.timers import TimingLock
from .selection.candidates import LayerSearch, Workbench, trusted_plans
from .selection.kernel_cache import KernelCache
from .selection.tuning_cache import ChoiceFile

ENGINES_TIMED = 100  # for each convolution: more than cuDNN suggests
# For a whole network. Some engines are compiled as they are planned, so not all may get their turn.
BUDGET_S = 30.0

_ALWAYS_TIMED = 4  # of each convolution's plans, whatever is left of the budget
_CLOSE = 1.15  # a rival that comes within this of the leader is checked, and timed with care
# Other programs' work can spoil a run, and only ever makes it slower, so the fastest of several counts.
_RUNS_TO_DISMISS, _CAREFUL_RUNS = 3, 4
_MULTIPLY_ADDS_PER_BYTE = 100  # what a GPU does in the time that it moves one, roughly


def _weight(layer: Layer, key: PipelineKey) -> float:
    """In proportion to the layer's part of a frame, as far as counts can tell."""
    step = fused_step(layer, key.height, key.width)
    return step.moved_bytes + step.multiply_adds / _MULTIPLY_ADDS_PER_BYTE


class Tuner:
    def __init__(self, store: KernelCache, timing_lock: TimingLock, untuned: Pipeline) -> None:
        self._store, self._timing_lock, self._key, self._encoding = store, timing_lock, untuned.key, untuned.encoding
        self._candidates_ms: dict[str, dict[str, float | None]] = {layer: {} for layer in untuned.outputs}

    def tuned(self, bench: Workbench) -> Pipeline:
        key, encoding, store = self._key, self._encoding, self._store
        layer_plans, psnr_db = trusted_plans(bench, key, encoding, lambda allowed: self._fastest(bench, allowed), store)
        pipeline = Pipeline(key, encoding, layer_plans, is_tuned=True)
        pipeline.psnr_db, pipeline.candidates_ms = psnr_db, self._candidates_ms
        # Otherwise a passing trouble, such as a full GPU, would keep our kernels out for good.
        if store.has_judged(key.shapes(bench.device)):
            try:
                ChoiceFile(bench.device, key).write(pipeline.choices)
            except (GrainlessError, OSError) as error:
                bench.notices.append(f"the CUDA engine cannot keep its tuning: {error}")
        return pipeline

    def _fastest(self, bench: Workbench, key: PipelineKey) -> list[LayerPlan]:
        """Each layer gets its share of the budget, the lightest first, so that the heaviest gets what is left."""
        self._store.judge(shapes := key.shapes(bench.device), bench.cancelled)
        bench.mma_kernels = self._store.passed(shapes)
        waiting = sorted(key.network.layers, key=lambda layer: _weight(layer, key))
        layer_plans, end_s = {}, time.monotonic() + BUDGET_S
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
            layer_plans[layer] = min(reversed(timed), key=lambda entry: entry[0])[1] if timed else search.any_sound()
        return [layer_plans[layer] for layer in key.network.layers]

    def _race(
        self, bench: Workbench, search: LayerSearch, form: Form, deadline_s: float
    ) -> tuple[float, LayerPlan] | None:
        """Every plan is timed roughly. Only one that comes near the lead is checked, and timed with care."""
        variant, offers = search.options(form)
        times_ms = self._candidates_ms[variant.layer.name]

        def timed_ms(layer_plan: LayerPlan, calls: list[Work] | None, runs: int, enough_ms: float = 0.0) -> float:
            """The fastest of so many runs. It stops at one under `enough_ms`."""
            times_ms[layer_plan.label], fastest_ms = None, math.inf
            if calls is None:
                return fastest_ms
            for _ in range(runs):
                fastest_ms = min(fastest_ms, self._timing_lock.time_ms(bench.queue.stream, calls, bench.cancelled))
                if fastest_ms < enough_ms:
                    break
            times_ms[layer_plan.label] = fastest_ms
            return fastest_ms

        def careful_ms(layer_plan: LayerPlan) -> float:
            return timed_ms(layer_plan, search.checked(layer_plan), _CAREFUL_RUNS)

        def comes_under(layer_plan: LayerPlan, limit_ms: float) -> bool:
            return timed_ms(layer_plan, search.started(layer_plan), _RUNS_TO_DISMISS, limit_ms) < limit_ms

        if (best := search.first_sound(form)) is None:
            return None
        best_ms = careful_ms(best)
        # A form's convolutions do not affect each other, so each is varied on its own.
        exhausted: set[int] = set()
        for rank, position in product(range(1, ENGINES_TIMED), range(len(offers))):
            if rank >= _ALWAYS_TIMED and time.monotonic() > deadline_s:
                break
            if position in exhausted or not (plan := offers[position].worth_timing(rank)):
                exhausted.add(position)
            elif plan is not best.plans[position]:
                rival = LayerPlan(variant, [plan if at == position else kept for at, kept in enumerate(best.plans)])
                if comes_under(rival, _CLOSE * best_ms):
                    best_ms, best = min((best_ms, best), (careful_ms(rival), rival), key=lambda entry: entry[0])
        return best_ms, best
