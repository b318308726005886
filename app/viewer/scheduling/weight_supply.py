"""Gets Intel's weights while the viewer runs: out of Blender, or by download."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from ....gpu.models import REALTIME
from ....weights.blender import Blender, find_blenders
from ....weights.catalogue import CATALOGUE
from ....weights.errors import GrainlessError
from ....weights.importer import import_from_blender, import_weights
from ....weights.store import WeightStore, is_offline
from ...jobs import Jobs
from ...state.denoising import WeightsOffer
from ...state.messages import window_log
from ...state.results import ModelInfo
from ...state.viewer import ViewerState

_JOB, _SEARCH = "weights", "find Blender"


class WeightSupply:
    def __init__(self, state: ViewerState, jobs: Jobs, weights: Path | None, *, asks_first: bool) -> None:
        """Unless it `asks_first`, it downloads what is missing at once."""
        self._denoising, self._jobs, self._asks_first = state.denoising, jobs, asks_first
        self._folder = weights if weights and weights.is_dir() else None
        self._missed: set[str] = set()
        self._wanted: Collection[str] = CATALOGUE
        self._has_imported = False
        self.on_arrival: list[Callable[[], None]] = []

    def note_missing(self, info: ModelInfo) -> None:
        """A lesser model has run for want of them."""
        if self._missed.issuperset(info.missing_models) or self._jobs.is_running(_JOB):
            return
        self._missed.update(info.missing_models)
        if self._asks_first:
            self.offer(info.missing_models)
        elif is_offline():
            window_log.warning(info.missing_notice)
        else:
            lesser, self._wanted = "the built-in model" if info.model == REALTIME else info.title, info.missing_models
            window_log.info(f"Using {lesser} while downloading Intel's weights.")
            self.download(failure_prefix=f"Staying on {lesser}: ")

    def offer(self, wanted: Collection[str] = CATALOGUE) -> None:
        problem = "The weights that were imported are not all that this picture needs." * self._has_imported
        self._wanted, self._denoising.offer = wanted, WeightsOffer(problem=problem, is_searching=True)
        if not self._jobs.is_running(_SEARCH):
            self._jobs.start(_SEARCH, find_blenders, self._note_blenders, abandonable=True)

    def _note_blenders(self, blenders: list[Blender]) -> None:
        if offer := self._denoising.offer:
            offer.blender, offer.is_searching = blenders[0].name if blenders else None, False

    def import_from(self, path: Path | None) -> None:
        """With no path, from the Blender that is found."""
        work = partial(import_weights, path) if path else import_from_blender
        self._start(work, "Importing…", "Imported Intel's weights.", is_import=True)

    def download(self, failure_prefix: str = "") -> None:
        store, names = WeightStore(self._folder), self._wanted
        size_mb = sum(CATALOGUE[name].size_bytes for name in names) / 1e6
        doing, done = f"Downloading up to {size_mb:.0f} MB…", "Downloaded Intel's weights."
        self._start(lambda: list(map(store.fetch, names)), doing, done, failure_prefix=failure_prefix)

    def _start(
        self, work: Callable[[], object], doing: str, done: str, *, is_import: bool = False, failure_prefix: str = ""
    ) -> None:
        def attempt() -> str | None:
            try:
                work()
            except GrainlessError as error:
                return str(error)
            return None

        def deliver(problem: str | None) -> None:
            if problem is None:
                window_log.info(done)
                self._denoising.offer, self._has_imported, self._wanted = None, is_import, CATALOGUE
                self._missed.clear()
                for listener in self.on_arrival:
                    listener()
            elif offer := self._denoising.offer:
                offer.work, offer.problem = "", problem
            else:
                window_log.warning(failure_prefix + problem)

        if self._jobs.is_running(_JOB):
            window_log.info("Intel's weights are already on their way.")
            return
        if offer := self._denoising.offer:
            offer.work, offer.problem = doing, ""
        elif not failure_prefix:
            window_log.info(doing)
        self._jobs.start(_JOB, attempt, deliver, abandonable=True)
