"""Finds a form and cuDNN engines that give a layer's known answer."""

from collections.abc import Iterator
from itertools import product

from ..network import Layer
from .check import LayerCheck
from .choices import Choice
from .convolution import Candidates
from .runtime import Arena, CudaError, OutOfMemoryError
from .stage import Queue, Stage, Variant, Work
from .steps import Form, forms_of

_MOST_ENGINES_TRIED = 12


class LayerSearch:
    """The arena's contents are lost."""

    def __init__(self, queue: Queue, arena: Arena, layer: Layer, height: int, width: int) -> None:
        self._queue, self._layer, self._size = queue, layer, (height, width)
        self._check = LayerCheck(queue, arena, layer, height, width)
        self._options: dict[Form, tuple[Variant, list[Candidates]]] = {}
        self.refusals: list[str] = []

    def options(self, form: Form) -> tuple[Variant, list[Candidates]]:
        if form not in self._options:
            variant = Variant(self._queue.stream, self._layer, form, *self._size)
            candidates = [Candidates(self._queue.handle, step.convolution) for step in variant.convolves]
            self._options[form] = variant, candidates
        return self._options[form]

    def checked(self, stage: Stage) -> list[Work] | None:
        """The stage's calls if it runs and is right."""
        labels = " with ".join(plan.label for plan in stage.plans)
        try:
            if calls := self._check.run(stage):
                return calls
            self.refusals.append(f"{labels} gives a wrong result")
        except OutOfMemoryError:
            raise
        except CudaError as error:
            self._queue.stream.synchronize()  # raises if the fault has ended the whole context
            self.refusals.append(f"{labels}: {error}")
        return None

    def _stages(self, form: Form) -> Iterator[Stage]:
        variant, candidates = self.options(form)
        for ranks in sorted(product(range(_MOST_ENGINES_TRIED), repeat=len(candidates)), key=sum):
            plans = [plan for offer, rank in zip(candidates, ranks, strict=True) if (plan := offer.at(rank))]
            if len(plans) == len(candidates):
                yield Stage(variant, plans)
            elif not any(ranks):
                self.refusals.append(next(offer.last_refusal for offer in candidates if not offer.at(0)))
                return

    def first_sound(self, form: Form) -> Stage | None:
        return next((stage for stage in self._stages(form) if self.checked(stage)), None)

    def any_sound(self) -> Stage:
        for form in forms_of(self._layer):
            if stage := self.first_sound(form):
                return stage
        raise CudaError(f"no cuDNN engine can run {self._layer.name} on this card ({self.refusals[-1]})")

    def recall(self, choice: Choice) -> Stage | None:
        """An earlier choice, if cuDNN still offers it and it is still right."""
        if choice.form not in forms_of(self._layer):
            return None
        variant, candidates = self.options(choice.form)
        found = map(Candidates.labelled, candidates, choice.engines)
        stage = Stage(variant, [plan for plan in found if plan])
        return stage if len(stage.plans) == len(candidates) and self.checked(stage) else None
