"""Finds forms and plans that give a layer's known answer, and pipelines that give cuDNN's picture."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from ...exclusive import CancelledError
from ...network import Layer
from ...transfer import Encoding
from ..ops.cudnn_conv import CudnnCandidates
from ..ops.layer_plan import LayerPlan, Variant
from ..ops.memory_plan import MemoryPlan
from ..ops.mma_conv import MmaCandidates, MmaKernel
from ..ops.policy import PipelineKey
from ..ops.queue import Queue
from ..ops.steps import Form, Fused, forms_of
from ..ops.tile_shapes import Shape, tilings_for
from ..runtime.api import Arena, CudaError, Device, OutOfMemoryError, Work
from .kernel_cache import KernelCache
from .layer_check import LayerCheck
from .network_check import FLOOR_DB, NetworkCheck, check_name
from .tuning_cache import Choice

_MOST_ENGINES_TRIED = 12

Offer = CudnnCandidates | MmaCandidates


@dataclass
class Workbench:
    """Where one thread tries things out. The arena's contents are lost."""

    device: Device
    queue: Queue
    arena: Arena
    mma_kernels: Mapping[Shape, MmaKernel] = field(default_factory=dict)
    refusals: list[str] = field(default_factory=list)  # the plans that were passed over, and why
    notices: list[str] = field(default_factory=list)
    cancelled: threading.Event = field(default_factory=threading.Event)  # the next attempt then raises CancelledError


class LayerSearch:
    def __init__(self, bench: Workbench, key: PipelineKey, layer: Layer) -> None:
        self._bench, self._key, self._layer = bench, key, layer
        self._check = LayerCheck(bench.queue, bench.arena, layer, key.height, key.width)
        self._options: dict[Form, tuple[Variant, list[Offer]]] = {}

    def options(self, form: Form) -> tuple[Variant, list[Offer]]:
        """With an offer of plans for each convolution."""
        if form not in self._options:
            bench, half_sums = self._bench, self._key.sums_in_half(self._layer)
            variant = Variant(bench.queue.stream, self._layer, form, self._key.height, self._key.width)
            offers: list[Offer] = [CudnnCandidates(bench.queue.handle, each.convolution) for each in variant.convolves]
            if isinstance(step := variant.steps[0], Fused):
                tilings = tilings_for(step, bench.device, half_sums, among=bench.mma_kernels)
                offers = [MmaCandidates(bench.queue.stream, bench.mma_kernels, tilings)]
            self._options[form] = variant, offers
        return self._options[form]

    def _refuse(self, reason: str) -> None:
        if (text := f"{self._layer.name}: {reason}") not in self._bench.refusals:
            self._bench.refusals.append(text)
        self._last_refusal = reason

    def _attempt(self, layer_plan: LayerPlan, run: Callable[[LayerPlan], list[Work] | None]) -> list[Work] | None:
        if self._bench.cancelled.is_set():
            raise CancelledError
        try:
            if calls := run(layer_plan):
                return calls
            self._refuse(f"{layer_plan.label} gives a wrong result")
            if layer_plan.is_mma:
                self._bench.notices.append(
                    f"a CUDA kernel of ours is not used for {self._layer.name}: it is wrong there"
                )
        except OutOfMemoryError:
            raise
        except CudaError as error:
            self._bench.queue.stream.synchronize()  # raises if the fault has ended the whole context
            self._refuse(f"{layer_plan.label}: {error}")
        return None

    def checked(self, layer_plan: LayerPlan) -> list[Work] | None:
        """The layer plan's calls if it runs and is right."""
        return self._attempt(layer_plan, self._check.run)

    def started(self, layer_plan: LayerPlan) -> list[Work] | None:
        """The layer plan's calls if it runs, on whatever the arena holds. That is enough for timing it."""

        def run(layer_plan: LayerPlan) -> list[Work]:
            layout = MemoryPlan(layer_plan.variant.steps)
            calls = layer_plan.bind(self._bench.queue, layout, self._bench.arena.reserve(layout.size_bytes))
            for enqueue in calls:
                enqueue()
            self._bench.queue.stream.synchronize()
            return calls

        return self._attempt(layer_plan, run)

    def _layer_plans(self, form: Form) -> Iterator[LayerPlan]:
        variant, offers = self.options(form)
        for ranks in sorted(product(range(_MOST_ENGINES_TRIED), repeat=len(offers)), key=sum):
            plans = [plan for offer, rank in zip(offers, ranks, strict=True) if (plan := offer.at(rank))]
            if len(plans) == len(offers):
                yield LayerPlan(variant, plans)
            elif not any(ranks):
                self._refuse(next(offer.last_refusal for offer in offers if not offer.at(0)))
                return

    def first_sound(self, form: Form) -> LayerPlan | None:
        return next((layer_plan for layer_plan in self._layer_plans(form) if self.checked(layer_plan)), None)

    def any_sound(self) -> LayerPlan:
        """cuDNN's, unless the key asks for our own kernels and one of them is sound."""
        for form in dict.fromkeys((*self._key.forms(self._layer), *forms_of(self._layer))):
            if layer_plan := self.first_sound(form):
                return layer_plan
        raise CudaError(f"no cuDNN engine can run {self._layer.name} on this GPU ({self._last_refusal})")

    def recall(self, choice: Choice) -> LayerPlan | None:
        """An earlier choice, if it is still on offer and still right."""
        if choice.form not in (*self._key.forms(self._layer), *forms_of(self._layer)):
            return None
        variant, offers = self.options(choice.form)
        found = (offer.labelled(label) for offer, label in zip(offers, choice.engines, strict=False))
        layer_plan = LayerPlan(variant, [plan for plan in found if plan])
        return layer_plan if len(layer_plan.plans) == len(offers) and self.checked(layer_plan) else None


def first_sound_plans(bench: Workbench, key: PipelineKey) -> list[LayerPlan]:
    return [LayerSearch(bench, key, layer).any_sound() for layer in key.network.layers]


def trusted_plans(
    bench: Workbench,
    key: PipelineKey,
    encoding: Encoding,
    choose: Callable[[PipelineKey], list[LayerPlan]],
    store: KernelCache,
) -> tuple[list[LayerPlan], float | None]:
    """What `choose` gives, and its PSNR against cuDNN's float sums.

    Under the floor it chooses again, with float sums and then with cuDNN alone, which needs no such check.
    """
    check = None
    while (layer_plans := choose(key)) and any(layer_plan.is_mma for layer_plan in layer_plans):
        # Every shape adds up in the same order, so with no layer on cuDNN the result holds for other sizes too.
        name = check_name(key, encoding) if all(layer_plan.is_mma for layer_plan in layer_plans) else None
        if (psnr_db := store.psnr_db(name) if name else None) is None:
            check = check or NetworkCheck(bench.queue, bench.arena, encoding, first_sound_plans(bench, key.safest))
            psnr_db = check.psnr_db(layer_plans)
            if name:
                store.keep_psnr_db(name, psnr_db)
        if psnr_db >= FLOOR_DB:
            return layer_plans, psnr_db
        dropped = "sums in half" if key.half_sums else "our own CUDA kernels"
        bench.notices.append(f"{key.network.name} runs without {dropped}, which are only {psnr_db:.1f} dB from cuDNN")
        key = key.safer
    return layer_plans, None
