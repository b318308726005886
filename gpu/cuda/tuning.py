"""Lets the card choose: times the best few engines of each layer, in each form, on a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import product

from ...weights.errors import GrainlessError
from ..network import Layer
from .choices import ChoiceFile
from .pipeline import Pipeline
from .runtime import Arena, Card, Event, Stream, on_device
from .selection import LayerSearch
from .stage import Queue, Stage, Work
from .steps import Form, forms_of

ENGINES_TIMED = 8
_REPEATS = 4
# Some engines are compiled as they are planned. Past this, a form keeps the best that it has found.
SECONDS_PER_FORM = 1.5

Turn = Callable[[Stream], AbstractContextManager[None]]


class Turns:
    """Keeps frames and timed runs from sharing the card, which would spoil the times. The host never waits for it."""

    def __init__(self, frames: Stream) -> None:
        self._frames = frames
        self.lock = threading.Lock()  # held while either side enqueues

    @contextmanager
    def between_frames(self, stream: Stream) -> Iterator[None]:
        with self.lock, stream.in_line_with({self._frames.handle}):
            yield


def time_ms(stream: Stream, calls: list[Work], turn: Turn) -> float:
    start, stop = Event(), Event()
    times_ms = []
    for _ in range(_REPEATS):
        with turn(stream):
            # The first run keeps the card busy while the host enqueues the second, which is the one timed.
            for mark in (start, stop):
                for enqueue in calls:
                    enqueue()
                stream.record(mark)
        stop.wait()
        times_ms.append(stop.ms_since(start))
    return min(times_ms)


class _CancelledError(Exception):
    pass


class Tuning:
    """Has its own stream, cuDNN handle and memory. `result` and `failure` are to be read once `is_done`."""

    def __init__(self, card: Card, frames: Queue, turns: Turns, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.result: Pipeline | None = None
        self.failure: str | None = None
        self._card, self._kernels, self._turns = card, frames.kernels, turns
        self._size = pipeline.input.height, pipeline.input.width
        self._file = ChoiceFile(card, pipeline.network, *self._size)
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
        try:
            with on_device(self._card.ordinal):
                queue, arena, network = Queue(self._kernels), Arena(), self.pipeline.network
                stages = [self._fastest(queue, arena, layer) for layer in network.layers]
                queue.stream.synchronize()
            self.result = Pipeline(network, stages, is_tuned=True)
            self._file.write(self.result.choices)
        except _CancelledError:
            return
        except (GrainlessError, OSError, RuntimeError) as error:
            self.failure = f"the CUDA engine {'cannot keep its tuning' if self.result else 'runs untuned'}: {error}"

    def _fastest(self, queue: Queue, arena: Arena, layer: Layer) -> Stage:
        search = LayerSearch(queue, arena, layer, *self._size)
        timed = [best for form in forms_of(layer) if (best := self._fastest_of_form(queue, search, form))]
        return min(timed, key=lambda entry: entry[0])[1] if timed else search.any_sound()

    def _fastest_of_form(self, queue: Queue, search: LayerSearch, form: Form) -> tuple[float, Stage] | None:
        def measure_ms(stage: Stage) -> float:
            if self._cancelled.is_set():
                raise _CancelledError
            calls = search.checked(stage)
            return time_ms(queue.stream, calls, self._turns.between_frames) if calls else float("inf")

        if (best := search.first_sound(form)) is None:
            return None
        best_ms, deadline = measure_ms(best), time.monotonic() + SECONDS_PER_FORM
        variant, candidates = search.options(form)
        # A form's convolutions do not affect each other, so each is varied on its own.
        for rank, position in product(range(1, ENGINES_TIMED), range(len(candidates))):
            if time.monotonic() > deadline:
                break
            if (plan := candidates[position].at(rank)) and plan is not best.plans[position]:
                rival = Stage(variant, [plan if at == position else kept for at, kept in enumerate(best.plans)])
                if (rival_ms := measure_ms(rival)) < best_ms:
                    best, best_ms = rival, rival_ms
        return best_ms, best
