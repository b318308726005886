"""Denoises one frame's guides, colour and alpha, as the frame and the recipe decide."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...gpu import Denoiser
from ...gpu.arrays import is_on_device
from ...gpu.history import History
from ...gpu.models import BEST, REALTIME
from ...gpu.network import Network
from ...gpu.repair import repair_image
from ...gpu.transfer import DARKEST, Image, auto_exposure, srgb_decode, srgb_encode
from ..frame import ColorKind, Frame
from ..picture import Picture, picture_of
from .margins import unwrapped, with_gutters_filled, wrapped
from .masks import alpha_noisiness, any_nearby, empty_pixels
from .recipe import Recipe

_BRIGHTEST_ALBEDO = 1.02  # the albedo's model clamps at 1

_FLAT_REACH_PX = 3
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Denoised:
    color: Picture  # encoded as the frame's is, and in CUDA memory if the frame's is
    alpha: Picture | None  # None unless it was denoised
    model: str
    notes: tuple[str, ...]
    layer_ms: dict[str, float]  # of the colour's call, if they were asked for
    denoise_ms: float | None  # every call together; on CUDA those of the newest finished calls, or None
    network: Network | None = None  # the colour's; the denoiser's own may be the alpha's by now
    layer_kernels: dict[str, str] = field(default_factory=dict)


class Calls:
    """Stands in front of a denoiser for one frame. It never waits for a frame that is in CUDA memory."""

    def __init__(self, denoiser: Denoiser, stream: Any = None, layer_times: bool = False) -> None:
        self.denoiser = denoiser
        self.stream = stream
        self.layer_ms: dict[str, float] = {}  # of the newest call
        self._reads_layer_times = layer_times  # on CUDA they cost time
        self._call_ms: list[float | None] = []

    def pixels(self, picture: Picture) -> Any:
        """In a form that the denoiser takes."""
        return picture.data() if self.denoiser.engine.takes_device_arrays else picture.array()

    def __call__(self, image: Any, *guides: Any, **options: Any) -> Any:
        started_s = time.perf_counter()
        result = self.denoiser(image, *guides, stream=self.stream, **options)
        wall_ms = None if is_on_device(image) else (time.perf_counter() - started_s) * 1000
        self._call_ms.append(self.denoiser.total_ms or wall_ms)
        if self._reads_layer_times:
            self.layer_ms = dict((self.denoiser.poll_timings() if wall_ms is None else self.denoiser.timings) or {})
        return result

    @property
    def total_ms(self) -> float | None:
        """None while the GPU has finished no call."""
        return None if None in self._call_ms else sum(filter(None, self._call_ms))


def denoise(
    denoiser: Denoiser,
    frame: Frame,
    recipe: Recipe,
    *,
    scale: float | None = None,
    history: History | None = None,
    stream: Any = None,
    out: Any = None,
    layer_times: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Denoised:
    """`scale` is a locked exposure; without one it is the recipe's, or else measured. `out` receives the colour."""
    if frame.geometry.wraps:
        return _denoise_wrapped(denoiser, frame, recipe, scale=scale, history=history, layer_times=layer_times)
    call = Calls(denoiser, stream, layer_times)
    images, options = _network_inputs(call, frame, recipe, scale, has_history=history is not None)
    if history is not None and recipe.kind != "directional":
        motion = frame.buffers.get("motion")
        options |= {"history": history, "motion": call.pixels(motion) if motion else None}
        if frame.live.averaged_frames > 1:
            history.expect_mean(frame.live.averaged_frames)
    color = call(*images, out=out, progress=progress, **options)
    if variance := frame.buffers.get("variance"):
        denoiser.restore_detail(color, images[0], call.pixels(variance), frame.live.averaged_frames, stream)
    if recipe.kind != "color" and frame.encoding.srgb:
        color[...] = srgb_encode(color)
    model, layer_ms, notes = str(denoiser.model), call.layer_ms, _notes(denoiser, frame, recipe)
    network, kernels, alpha = denoiser.network, denoiser.layer_kernels, None
    if frame.alpha is not None:
        if recipe.alpha:
            alpha = _denoise_alpha(call, frame.alpha)
        elif recipe.alpha is None and recipe.kind == "color" and denoiser.quality == BEST:
            alpha = _denoise_alpha_where_noisy(call, frame.alpha)
        if (empty := empty_pixels(frame.color, frame.alpha, has_noise=recipe.kind == "color")) is not None:
            color[empty if alpha is None else empty & (alpha == 0)] = 0
    alpha_picture = None if alpha is None else picture_of(alpha)
    return Denoised(picture_of(color), alpha_picture, model, notes, layer_ms, call.total_ms, network, kernels)


def _denoise_wrapped(denoiser: Denoiser, frame: Frame, recipe: Recipe, **options: Any) -> Denoised:
    wraps = frame.geometry.wraps
    wider = frame.with_arrays(**{name: wrapped(each.array(), wraps) for name, each in frame.buffers.items()})
    done = denoise(denoiser, wider.without_wrap(), recipe, **options)
    color, alpha = (each and picture_of(unwrapped(each.array(), wraps)) for each in (done.color, done.alpha))
    assert color is not None
    return replace(done, color=color, alpha=alpha)


def with_grain(clean: Image, noisy: Image, share: float) -> Image:
    """The values that the denoiser repaired stay repaired."""
    return np.asarray((1 - share) * clean + share * repair_image(noisy), np.float32) if share else clean


def feature_maps(denoiser: Denoiser, frame: Frame, recipe: Recipe, layer: str) -> Image:
    """What a layer of the network puts out while `denoise` works on this frame's colour."""
    images, options = _network_inputs(Calls(denoiser), frame, recipe, None, has_history=False)
    return denoiser.feature_maps(layer, *images, **options)


def measure_exposure(frame: Frame) -> float | None:
    """The scale that the denoiser would choose for this frame; None for a black one, which says nothing."""
    color = repair_image(frame.color)
    linear = srgb_decode(np.clip(color, 0, 1)) if frame.encoding.srgb else color
    return auto_exposure(linear) if linear.max() > DARKEST else None


def _can_prefilter(denoiser: Denoiser) -> bool:
    return denoiser.quality != REALTIME


def _network_inputs(
    call: Calls, frame: Frame, recipe: Recipe, scale: float | None, *, has_history: bool
) -> tuple[list[Any], dict[str, Any]]:
    """The images and keywords of the colour's call."""
    scale = scale or recipe.exposure_scale
    if recipe.kind != "color":
        hdr = recipe.kind == "lightmap"
        linear = srgb_decode(frame.color) if frame.encoding.srgb else call.pixels(frame.buffers["color"])
        if frame.alpha is not None and (is_island := frame.alpha > 0).any():
            linear = with_gutters_filled(linear, is_island)
        return [linear], {"kind": recipe.kind, "hdr": hdr, "input_scale": scale if hdr else None}

    if frame.kind is ColorKind.ALBEDO and _can_prefilter(call.denoiser) and frame.color.max() <= _BRIGHTEST_ALBEDO:
        return [frame.color], {"kind": "albedo", "hdr": False, "srgb": frame.encoding.srgb}

    hdr, prefilter = frame.encoding.hdr, recipe.prefilter and _can_prefilter(call.denoiser)
    if prefilter and call.denoiser.makes_best(hdr=hdr, guide_count=len(frame.guides), has_history=has_history):
        prefilter = False
    guides = {role: call.pixels(frame.buffers[role]) for role in frame.guides}
    if prefilter:
        clean = {"albedo"} if frame.kind is ColorKind.UNTEXTURED else set()
        guides = {role: pixels if role in clean else call(pixels, kind=role) for role, pixels in guides.items()}
    # Intel's LDR models take values as they are; the built-in one exposes every image.
    exposed = hdr or call.denoiser.quality == REALTIME
    return [call.pixels(frame.buffers["color"]), *guides.values()], {
        "hdr": hdr,
        "srgb": frame.encoding.srgb,
        "clean_aux": (prefilter or recipe.clean_guides) and "normal" in guides,
        "input_scale": scale if exposed else None,
    }


def _notes(denoiser: Denoiser, frame: Frame, recipe: Recipe) -> tuple[str, ...]:
    """To be called straight after the colour's call."""
    notes = []
    if denoiser.high_is_balanced and not (frame.encoding.hdr and len(frame.guides) == 2):
        needs = "an albedo and a normal" if frame.encoding.hdr else "an HDR image with an albedo and a normal"
        notes.append(f"--quality high equals balanced here; its larger network needs {needs}")
    elif denoiser.high_is_balanced:
        notes.append("--quality high equals balanced here; its larger network needs the guides prefiltered")
    if recipe.prefilter and frame.guides and not _can_prefilter(denoiser):
        notes.append("the realtime model cannot prefilter the guides; that needs --quality fast, balanced or high")
    if denoiser.quality == BEST:
        return tuple(notes)
    if (noisy := frame.diagnosis.noisy_guides) and frame.guides and not recipe.prefilter:
        cure = "--prefilter" if _can_prefilter(denoiser) else "--prefilter with --quality fast, balanced or high"
        notes.append(f"there is much noise in the {' and '.join(noisy)}; {cure} may give a better picture")
    if frame.diagnosis.has_shared_noise and denoiser.quality != REALTIME:
        notes.append(
            f"the noise is correlated between pixels, so {denoiser.quality} removes little of it; "
            "use --quality best, or render with a box pixel filter"
        )
    return tuple(notes)


def _denoise_alpha(call: Calls, alpha: Image) -> Image:
    """Solid and empty areas stay exactly 1 and 0: the network alone would leave them a little off."""
    flat = ~any_nearby(alpha != 0, _FLAT_REACH_PX) | ~any_nearby(alpha != 1, _FLAT_REACH_PX)
    # The LDR model was trained on tone-mapped pictures, and takes samples of 0 and 1 for detail.
    return alpha if flat.all() else np.where(flat, alpha, np.minimum(call(alpha), 1))


def _denoise_alpha_where_noisy(call: Calls, alpha: Image) -> Image | None:
    """None for a clean one."""
    if (noisiness := alpha_noisiness(alpha)) is None:
        return None
    with np.errstate(invalid="ignore"):
        mixed = noisiness * _denoise_alpha(call, alpha) + np.where(noisiness < 1, (1 - noisiness) * alpha, 0)
    return np.where((noisiness == 0) | (np.abs(mixed - alpha) < _ROUNDING), alpha, mixed)
