"""The denoiser: checks a call, picks its network and hands it to an engine."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import as_array, checked_input, checked_output, is_on_device, shape_of
from .backends import open_engine
from .best.passes import BestPicture, Helpers
from .choices import BACKENDS, KINDS, QUALITIES, check_choice
from .convergence import FEWEST_FRAMES
from .cuda.runtime.lent import wait_unless_ordered
from .engine import Denoise, Engine, Job
from .history import History
from .models import BEST, REALTIME, Mode, Models
from .network import Network
from .noise import SharedNoise
from .notices import DenoiserNotice, Notice
from .progress import Report, reporter
from .repair import repair_image
from .transfer import Curve, Image

_log = logging.getLogger(__name__)


class _Options(NamedTuple):
    kind: str = "color"
    hdr: bool = True
    srgb: bool = False
    clean_aux: bool = False
    input_scale: float | None = None
    repair: bool = True
    stream: Any = None


class Denoiser:
    """Open Image Denoise's U-Net on CUDA, Vulkan or the CPU. Calls take turns; docs/library.md is its manual."""

    def __init__(
        self,
        *,
        quality: str | None = None,
        backend: str = "auto",
        weights: Path | str | None = None,
        device: int | None = None,
        live: bool = False,
        download: bool = True,
        fall_back: bool = True,
        threads: int | None = None,
    ) -> None:
        check_choice("backend", backend, BACKENDS)
        if quality is not None:
            check_choice("quality", quality, QUALITIES)
        if device is not None and (not isinstance(device, int) or device < 0):
            raise ValueError(f"device must be a GPU's number, from 0, not {device!r}")
        if threads is not None and (isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1):
            raise ValueError(f"threads must be a whole number from 1, or None for every allowed core, not {threads!r}")
        self._lock, self._is_busy = threading.RLock(), False
        self._notices: dict[Notice, None] = {}
        self.high_is_balanced = False  # for the last call: `high` had no network of its own for that colour image
        self.network: Network | None = None
        self.networks: list[Network] = []  # with those that `best` ran beside it
        self.threads = None if threads is None else int(threads)
        passed_over: list[str] = []
        self.engine: Engine = open_engine(backend, device, passed_over, self.threads)
        self.engine.notices[:0] = passed_over
        _log.debug("opened the %s engine on %s", self.backend, self.device_name)
        self._closed = False
        self._is_live, self._shared_noise = live, SharedNoise()
        self._best: BestPicture | None = None
        self._ran_best = False
        self._quality: str | None = None  # of the last call on colour
        default = BEST if not live else REALTIME if self.backend == "cpu" and weights is None else "balanced"
        try:
            self._models = Models(
                quality or default,
                named=quality is not None,
                weights=None if weights is None else Path(weights),
                download=download,
                fall_back=fall_back,
            )
        except BaseException:
            self.close()
            raise

    def __call__(
        self,
        image: Any,
        albedo: Any = None,
        normal: Any = None,
        *,
        kind: str = "color",
        hdr: bool = True,
        srgb: bool = False,
        clean_aux: bool = False,
        input_scale: float | None = None,
        repair: bool = True,
        out: Any = None,
        stream: Any = None,
        motion: Any = None,
        history: History | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Any:
        image = as_array("image", image)
        with self._turn():
            options = _Options(kind, hdr, srgb, clean_aux, input_scale, repair, stream)
            job, helpers = self._job(image, albedo, normal, options, is_live=self._is_live or history is not None)
            job = job if progress is None else replace(job, report=reporter(progress))
            target = None if out is None else checked_output(out, image)
            motion = None if motion is None or history is None else as_array("motion", motion)
            run = self._runner(job, helpers, motion, history)
            if shape_of(image)[2:] == (3,):
                result = run(replace(job, out=target))
                if stream is None:
                    wait_unless_ordered([job.image, job.albedo, job.normal, motion, target])
            else:
                result = _run_one_channel(run, job, is_oidns=helpers is None).reshape(image.shape)
                if target is not None:
                    target[...] = result
            self._ran_best = helpers is not None
        return result if out is None else out

    def history(self) -> History:
        """An empty past for one stream of frames, to pass to each of its calls."""
        return History()

    def feature_maps(self, layer: str, image: Any, albedo: Any = None, normal: Any = None, **options: Any) -> Image:
        """What a layer puts out for a call with these `_Options`, as (height, width, channels) on the host."""
        image = as_array("image", image)
        with self._turn():
            job, helpers = self._job(image, albedo, normal, _Options(**options), is_live=self._is_live)
            name = job.network.layer(layer).name
            return self.engine.feature_maps(self._opened_best().main_pass(job, helpers) if helpers else job, name)

    def restore_detail(self, clean: Any, mean: Any, variance: Any, frames: int, stream: Any = None) -> None:
        """Gives back to a denoised mean of so many frames what its variance shows to be detail, in place."""
        if frames >= FEWEST_FRAMES:
            with self._turn():
                self.engine.restore_detail(clean, mean, variance, frames, stream)

    def makes_best(self, *, hdr: bool, guide_count: int, has_history: bool) -> bool:
        """Whether such a call on colour would give the best picture, and so prefilter the guides by itself."""
        with self._turn():
            mode = Mode("color", hdr, False, False, guide_count)
            return self._models.quality == BEST == self._models.choose(mode, is_live=has_history).quality

    @property
    def notices(self) -> list[str]:
        """One-line remarks so far, such as a fall-back and its reason. Each comes once, and the list only grows."""
        return [notice.text for notice in self.noted()]

    @property
    def backend(self) -> str:
        return self.engine.backend

    @property
    def device_name(self) -> str:
        return self.engine.device_name

    @property
    def quality(self) -> str:
        return self._quality or self._models.quality

    @property
    def model(self) -> str | None:
        """The weights that the last call used; for `best`, those of its main pass."""
        return self.network.name if self.network else None

    @property
    def missing_models(self) -> tuple[str, ...]:
        """Intel's files for want of which the last call fell back to a lesser quality."""
        return self._models.missing

    @property
    def timings(self) -> dict[str, float]:
        """Milliseconds by layer for the last call; empty where the backend cannot tell. May wait for the device."""
        with self._lock:
            return self.engine.timings(wait=True) or {}

    def poll_timings(self) -> dict[str, float] | None:
        """The same for the newest call that has finished, if any. Never waits. CUDA times the call after a poll."""
        return self.engine.timings(wait=False)

    @property
    def layer_kernels(self) -> dict[str, str]:
        """On CUDA, whose convolution each layer of the last call ran: "own" or "cudnn". Empty elsewhere."""
        return self.engine.layer_kernels()

    @property
    def total_ms(self) -> float | None:
        return self._best.steps.total_ms if self._best and self._ran_best else self.engine.total_ms()

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self.engine.close()
                if self._best:
                    self._best.steps.close()
                self._best = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._is_busy:
                raise ValueError("this Denoiser is in the middle of a call: its progress function cannot call it")
            self._is_busy = True
            try:
                yield
            finally:
                self._is_busy = False

    def noted(self, *new: Notice) -> list[Notice]:
        """The notices with their kinds, after adding any new ones."""
        earlier = [Notice(DenoiserNotice.ENGINE, text) for text in self.engine.notices]
        earlier += [Notice(DenoiserNotice.ODD_WEIGHTS, text) for text in self._models.notices]
        self._notices |= dict.fromkeys([*earlier, *new])
        return list(self._notices)

    def _job(
        self, image: Any, albedo: Any, normal: Any, options: _Options, *, is_live: bool
    ) -> tuple[Job, Helpers | None]:
        kind, hdr, srgb, clean_aux, input_scale, repair, stream = options
        if self._closed:
            raise ValueError("this Denoiser is closed")
        _check_options(kind, hdr, srgb, input_scale, has_guides=albedo is not None or normal is not None)
        main = checked_input("image", image, image)
        albedo = None if albedo is None else checked_input("albedo", as_array("albedo", albedo), image)
        normal = None if normal is None else checked_input("normal", as_array("normal", normal), image)
        if is_on_device(main) and not self.engine.takes_device_arrays:
            raise TypeError(f"the {self.backend} backend takes arrays in host memory; CUDA arrays need backend='cuda'")
        if normal is not None and albedo is None:
            text = "the normal is not used: no model takes a normal without an albedo"
            self.noted(Notice(DenoiserNotice.UNUSED_GUIDE, text))
            normal = None
        mode = Mode(kind, bool(hdr), bool(srgb), bool(clean_aux), (albedo is not None) + (normal is not None))
        # The built-in model alone removes such noise. Without an albedo, fine texture would pass for it.
        may_swap = is_live and albedo is not None and self._models.may_swap
        has_shared_noise = may_swap and self._shared_noise.is_in(main, albedo, stream)
        quality, model, helpers = self._models.choose(mode, is_live=is_live, has_shared_noise=has_shared_noise)
        if model.network is not self.network:
            _log.debug("%s, %s: %s for %s", quality, shape_of(main), model.network.name, mode)
        self.network, self._quality = model.network, quality if kind == "color" else self._quality
        self.networks = helpers.in_order(model.network) if helpers else [model.network]
        self.high_is_balanced = self._models.high_is_balanced(mode)
        if self._models.missing:
            fall_back = (
                "Intel's weights are not on this machine, so the built-in realtime model is in use"
                if quality == REALTIME
                else f"some weights that the best picture needs are not on this machine, so {quality} is in use"
            )
            text = f"{fall_back}; `grainless weights fetch` or `grainless weights import` gets them"
            self.noted(Notice(DenoiserNotice.MISSING_WEIGHTS, text))
        scale = None if input_scale is None else float(input_scale)
        half_sums = quality in ("fast", "balanced")
        return Job(*model, main, albedo, normal, scale, bool(repair), None, stream, half_sums), helpers

    def _opened_best(self) -> BestPicture:
        self._best = self._best or BestPicture(self.engine, self.engine.new_best_steps())
        return self._best

    def _runner(self, job: Job, helpers: Helpers | None, motion: Any, history: History | None) -> Denoise:
        run = partial(self._opened_best().run, helpers=helpers) if helpers else self.engine.run
        run = partial(_reporting_both_ends, run, job.report) if job.report else run
        if history is None:
            return run
        if not isinstance(history, History):
            raise TypeError(f"history must be what Denoiser.history() returns, not {type(history).__name__}")
        if job.encoding.signed:
            raise ValueError("a history blends light and colour: it cannot serve normals or directional lightmaps")
        if motion is not None:
            motion = checked_input("motion", motion, job.image, channels=2)
        return partial(history.run, self.engine, run, motion=motion)


def _reporting_both_ends(run: Denoise, report: Report, job: Job) -> Any:
    """It runs inside a history's call, so that a frame which is cancelled at the very end is not blended in."""
    report(0.0)
    result = run(job)
    report(1.0)
    return result


def _run_one_channel(run: Denoise, job: Job, *, is_oidns: bool) -> Any:
    if not is_oidns:
        return run(job)[..., 0].copy()  # `best` keeps grey grey
    if job.encoding.hdr or job.encoding.curve is Curve.PU:
        return (run(job) / 3).sum(axis=2)
    # OIDN caps the mean of the three outputs, not each of them, so the cap is taken out of the engine's hands.
    ceiling = 1 / (job.input_scale or 1)
    channel = job.image[..., :1].astype(np.float32)
    capped = np.minimum(repair_image(channel) if job.repair else channel, ceiling)
    image, encoding = np.broadcast_to(capped, job.image.shape), replace(job.encoding, hdr=True)
    uncapped = run(replace(job, image=image, encoding=encoding, repair=False))
    return np.minimum(uncapped.mean(axis=2), ceiling)


def _check_options(kind: str, hdr: bool, srgb: bool, input_scale: float | None, *, has_guides: bool) -> None:
    check_choice("kind", kind, KINDS)
    if kind != "color" and has_guides:
        raise ValueError(f"kind={kind!r} takes one image and no guides")
    if srgb and kind == "color" and hdr:
        raise ValueError("an sRGB-encoded image is not HDR: pass hdr=False with srgb=True")
    if srgb and kind not in ("color", "albedo"):
        raise ValueError(f"kind={kind!r} is never sRGB-encoded")
    if input_scale is not None and not (math.isfinite(input_scale) and 1e-37 < input_scale < 1e37):
        raise ValueError(f"input_scale must be a positive number within float32's range, not {input_scale!r}")
