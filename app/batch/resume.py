"""Says what each output is made from, and whether one that is there is what a clean run would write."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from isal import isal_zlib

from ...gpu import Denoiser
from ...gpu.models import BEST, REALTIME
from ...weights.catalogue import BUILT_IN, CANDIDATE, COMBINER
from ...weights.errors import GrainlessError, WeightsUnavailableError
from ..denoising.denoise import denoise
from ..denoising.recipe import Recipe
from ..images.formats.image_file import is_cut_short
from ..images.formats.labels import DIGEST_DIGITS, Kind, Labels, read_labels
from ..images.formats.view_transforms import ViewTransform
from ..images.options import ReadOptions
from ..temporal import optical_flow
from .loader import Loader
from .plan import FrameTask

_BLOCK_BYTES = 1 << 20
_PROBE_PX = 16

_State = tuple[int, int, int]


def _state(path: Path) -> _State | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(1024)  # a frame is in the windows of six others
def _checksum(path: Path, state: _State) -> tuple[int, int] | None:
    checksum = 0
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                checksum = isal_zlib.crc32(block, checksum)
    except OSError:
        return None
    return state[0], checksum


def _contents(path: Path) -> object:
    state = _state(path)
    return _checksum(path.absolute(), state) if state and path.is_file() else None


def _digest(settings: object, paths: Iterable[Path], describe: Callable[[Path], object]) -> str:
    """Folders play no part, so that a project may be moved or mounted elsewhere."""
    files = [(path.name, found) for path in paths if (found := describe(path))]
    number = int.from_bytes(hashlib.sha256(ascii((settings, files)).encode()).digest())
    return str(number)[-DIGEST_DIGITS:]


def _chosen(choices: Any) -> dict[str, object]:
    """Defaults are left out, so that a new option does not outdate every output."""
    return {each.name: value for each in fields(choices) if (value := getattr(choices, each.name)) != each.default}


def _weights_files(quality: str, weights: Path | None) -> list[Path]:
    """Those that could differ under one name. Intel's in the cache cannot."""
    if weights is not None and weights.is_file():
        return [weights]
    if quality == REALTIME:
        return [BUILT_IN]
    folders = filter(None, [weights, os.environ.get("GRAINLESS_WEIGHTS")])
    own = [path for folder in folders for path in sorted(Path(folder).expanduser().glob("*.tza"))]
    # The default may fall back to the built-in model.
    return [*own, BUILT_IN, CANDIDATE, COMBINER] if quality == BEST else own


def settings_digest(
    recipe: Recipe, options: ReadOptions, quality: str, weights: Path | None, view: ViewTransform | None
) -> str:
    """Of all that decides the pixels. The backend only rounds differently, and a farm may mix backends."""
    has_flow = recipe.temporal and recipe.motion is None and optical_flow.is_available()
    settings = _chosen(recipe), _chosen(options), quality, view and view.signature, has_flow
    return _digest(settings, _weights_files(quality, weights), _contents)


class Resume:
    def __init__(self, loader: Loader, denoiser: Denoiser, recipe: Recipe, settings: str) -> None:
        self._loader, self._denoiser, self._recipe, self._settings = loader, denoiser, recipe, settings
        self._quality = denoiser.quality

    def read_ahead(self, paths: Iterable[Path]) -> None:
        """For the thread that reads, so that `labels` need not wait for the disk."""
        for path in paths:
            _contents(path)

    def labels(self, task: FrameTask) -> Labels:
        """Call before the files are read. If they then change, the output is found stale rather than trusted."""
        kind = Kind.IN_PLACE if task.in_place else Kind.RESULT
        stamps, contents = self._made_from(task, _state), self._made_from(task, _contents)
        return Labels(kind, blended=_blended(task), stamps=stamps, contents=contents)

    def is_done(self, task: FrameTask) -> bool:
        labels = read_labels(task.output) if task.output.is_file() else None
        if labels is None or not labels.model:
            return False
        if not labels.kind:
            is_fresh = task.in_place or (_is_newest(task) and labels.blended == _blended(task))
            has_model = task.in_place or (is_fresh and self._would_use(task, labels.model))
        else:
            is_fresh = labels.stamps == self._made_from(task, _state)
            is_fresh = is_fresh or labels.contents == self._made_from(task, _contents)
            has_model = (
                task.in_place or not self._may_have_fallen_back(labels.model) or self._would_use(task, labels.model)
            )
        return is_fresh and has_model and not is_cut_short(task.output)

    def _may_have_fallen_back(self, models: str) -> bool:
        first = models.partition(", ")[0]
        # With both guides, balanced's model is never best's.
        return (first == REALTIME != self._quality) or (self._quality == BEST and first.endswith("_alb_nrm"))

    def _made_from(self, task: FrameTask, describe: Callable[[Path], object]) -> str:
        if task.in_place:  # its input is gone
            return _digest(self._settings, (), describe)
        paths = (path for item in task.window or [task.item] for path in self._loader.inputs(item))
        return _digest((self._settings, task.item.path.name), paths, describe)

    def _would_use(self, task: FrameTask, models: str) -> bool:
        """The model depends on the frame's guides too, so a corner of the frame is denoised to find it."""
        try:
            frame = self._loader.load(task.item, keeps_layers=False).frames[0]
            corners = {name: each.array()[:_PROBE_PX, :_PROBE_PX] for name, each in frame.buffers.items()}
            model = denoise(self._denoiser, frame.with_arrays(**corners).without_wrap(), self._recipe).model
        except WeightsUnavailableError:
            raise
        except GrainlessError:
            return False
        return f"{models}, ".startswith(f"{model}, ")


def _blended(task: FrameTask) -> str:
    return f"frames {task.window[0].number} to {task.window[-1].number}" if task.window else ""


def _is_newest(task: FrameTask) -> bool:
    with suppress(OSError):
        written_ns = task.output.stat().st_mtime_ns
        return all(state[1] <= written_ns for state in map(_state, task.reads) if state)
    return False
