"""Finds forms and plans that give a layer's known answer, and pipelines that give cuDNN's picture."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from ...exclusive import CancelledError
from ...network import Layer
from ...transfer import Encoding
from ..ops.cudnn_conv import Candidates
from ..ops.layer_plan import Queue, Stage, Variant
from ..ops.memory_plan import Layout
from ..ops.mma_conv import OwnCandidates, OwnKernel
from ..ops.policy import PipelineKey
from ..ops.steps import Form, Fused, forms_of
from ..ops.tile_shapes import Shape, tilings_for
from ..runtime.api import Arena, Card, CudaError, OutOfMemoryError, Work
from .kernel_cache import KernelStore
from .layer_check import LayerCheck
from .network_check import FLOOR_DB, PictureCheck, check_name
from .tuning_cache import Choice

_MOST_ENGINES_TRIED = 12

Offer = Candidates | OwnCandidates


@dataclass
class Workbench:
    """Where one thread tries things out. The arena's contents are lost."""

    card: Card
    queue: Queue
    arena: Arena
    own_kernels: Mapping[Shape, OwnKernel] = field(default_factory=dict)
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
            offers: list[Offer] = [Candidates(bench.queue.handle, each.convolution) for each in variant.convolves]
            if isinstance(step := variant.steps[0], Fused):
                tilings = tilings_for(step, bench.card, half_sums, among=bench.own_kernels)
                offers = [OwnCandidates(bench.queue.stream, bench.own_kernels, tilings)]
            self._options[form] = variant, offers
        return self._options[form]

    def _refuse(self, reason: str) -> None:
        if (text := f"{self._layer.name}: {reason}") not in self._bench.refusals:
            self._bench.refusals.append(text)
        self._last_refusal = reason

    def _attempt(self, stage: Stage, run: Callable[[Stage], list[Work] | None]) -> list[Work] | None:
        if self._bench.cancelled.is_set():
            raise CancelledError
        try:
            if calls := run(stage):
                return calls
            self._refuse(f"{stage.label} gives a wrong result")
            if stage.is_own:
                self._bench.notices.append(
                    f"a CUDA kernel of ours is not used for {self._layer.name}: it is wrong there"
                )
        except OutOfMemoryError:
            raise
        except CudaError as error:
            self._bench.queue.stream.synchronize()  # raises if the fault has ended the whole context
            self._refuse(f"{stage.label}: {error}")
        return None

    def checked(self, stage: Stage) -> list[Work] | None:
        """The stage's calls if it runs and is right."""
        return self._attempt(stage, self._check.run)

    def started(self, stage: Stage) -> list[Work] | None:
        """The stage's calls if it runs, on whatever the arena holds. That is enough for timing it."""

        def run(stage: Stage) -> list[Work]:
            layout = Layout(stage.variant.steps)
            calls = stage.bind(self._bench.queue, layout, self._bench.arena.reserve(layout.size_bytes))
            for enqueue in calls:
                enqueue()
            self._bench.queue.stream.synchronize()
            return calls

        return self._attempt(stage, run)

    def _stages(self, form: Form) -> Iterator[Stage]:
        variant, offers = self.options(form)
        for ranks in sorted(product(range(_MOST_ENGINES_TRIED), repeat=len(offers)), key=sum):
            plans = [plan for offer, rank in zip(offers, ranks, strict=True) if (plan := offer.at(rank))]
            if len(plans) == len(offers):
                yield Stage(variant, plans)
            elif not any(ranks):
                self._refuse(next(offer.last_refusal for offer in offers if not offer.at(0)))
                return

    def first_sound(self, form: Form) -> Stage | None:
        return next((stage for stage in self._stages(form) if self.checked(stage)), None)

    def any_sound(self) -> Stage:
        """cuDNN's, unless the key asks for our own kernels and one of them is sound."""
        for form in dict.fromkeys((*self._key.forms(self._layer), *forms_of(self._layer))):
            if stage := self.first_sound(form):
                return stage
        raise CudaError(f"no cuDNN engine can run {self._layer.name} on this card ({self._last_refusal})")

    def recall(self, choice: Choice) -> Stage | None:
        """An earlier choice, if it is still on offer and still right."""
        if choice.form not in (*self._key.forms(self._layer), *forms_of(self._layer)):
            return None
        variant, offers = self.options(choice.form)
        found = (offer.labelled(label) for offer, label in zip(offers, choice.engines, strict=False))
        stage = Stage(variant, [plan for plan in found if plan])
        return stage if len(stage.plans) == len(offers) and self.checked(stage) else None


def first_sound_stages(bench: Workbench, key: PipelineKey) -> list[Stage]:
    return [LayerSearch(bench, key, layer).any_sound() for layer in key.network.layers]


def trusted_stages(
    bench: Workbench,
    key: PipelineKey,
    encoding: Encoding,
    choose: Callable[[PipelineKey], list[Stage]],
    store: KernelStore,
) -> tuple[list[Stage], float | None]:
    """What `choose` gives, and its PSNR against cuDNN's float sums.

    Under the floor it chooses again, with float sums and then with cuDNN alone, which needs no such check.
    """
    check = None
    while (stages := choose(key)) and any(stage.is_own for stage in stages):
        # Every shape adds up in the same order, so with no layer on cuDNN the result holds for other sizes too.
        name = check_name(key, encoding) if all(stage.is_own for stage in stages) else None
        if (psnr_db := store.psnr_db(name) if name else None) is None:
            check = check or PictureCheck(bench.queue, bench.arena, encoding, first_sound_stages(bench, key.safest))
            psnr_db = check.psnr_db(stages)
            if name:
                store.keep_psnr_db(name, psnr_db)
        if psnr_db >= FLOOR_DB:
            return stages, psnr_db
        dropped = "sums in half" if key.half_sums else "our own CUDA kernels"
        bench.notices.append(f"{key.network.name} runs without {dropped}, which are only {psnr_db:.1f} dB from cuDNN")
        key = key.safer
    return stages, None
