"""What a closer look needs from the pixels: the histogram, the range, the values under the pointer."""

import math
import time
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ....gpu.transfer import LUMINANCE, Image, srgb_decode
from ...frame import Frame
from ...jobs import Jobs
from ...picture import Picture
from ...state import geometry
from ...state.commands import set_tone
from ...state.contents import GUIDE_OF, Content, layers_of
from ...state.inspection import HISTOGRAM_BINS, HISTOGRAM_STOPS, Probe
from ...state.view import Coloring
from ...state.viewer import ViewerState

HISTOGRAM_SAMPLES = 200_000
HISTOGRAM_INTERVAL_S = 0.25


def histogram(color: Image, srgb: bool) -> NDArray[np.float32]:
    """The share of pixels in each quarter stop of luminance; what lies beyond is counted at the ends."""
    stride = math.ceil(math.sqrt(color.shape[0] * color.shape[1] / HISTOGRAM_SAMPLES))
    sampled = np.nan_to_num(color[::stride, ::stride], posinf=1e30, neginf=0).clip(0, 1e30)
    luminance = ((srgb_decode(sampled.clip(0, 1)) if srgb else sampled) * LUMINANCE).sum(axis=2)
    stops = np.log2(np.maximum(luminance, 1e-30)).clip(*HISTOGRAM_STOPS)
    counts = np.histogram(stops, HISTOGRAM_BINS, HISTOGRAM_STOPS)[0]
    return np.asarray(counts / stops.size, np.float32)


def probe(state: ViewerState) -> Probe | None:
    """The stored values under the pointer, before any repair, exposure or view."""
    frame, pointer = state.frame, state.window.pointer_px
    if frame is None or pointer is None:
        return None
    for pane in geometry.panes(state):
        pixel = pane.pixel_at(*pointer)
        if pixel is None or pane.content is Content.FEATURES:
            continue
        column, row = min(pixel[0], frame.width - 1), min(pixel[1], frame.height - 1)
        shown = _probed(state, frame, pane.content)
        values = {name: picture.pixel(column, row) for name, picture in shown.items() if picture}
        window = geometry.windows_of(frame)[1]
        return Probe(window.x + column, window.y + row, values)
    return None


def _probed(state: ViewerState, frame: Frame, content: Content) -> dict[str, Picture | None]:
    name = {Content.LAYER: state.view.layer, Content.REJECTED: "rejected", **GUIDE_OF}.get(content)
    if name is not None:
        return {name: layers_of(state, content).picture}
    names, reference = ("A", "B") if state.compare.against else ("noisy", "denoised"), state.usable_reference
    shown = {name: side.picture if side.is_ready else None for name, side in zip(names, state.sides, strict=True)}
    return shown | {"reference": reference.buffers["color"] if reference else None, "alpha": frame.buffers.get("alpha")}


def normalise(state: ViewerState) -> None:
    """Maps the darkest value to black and the brightest to white."""
    shown = state.shown_pass
    if shown and shown.coloring is Coloring.RANGE:
        set_tone(state, exposure_stops=0.0, offset=0.0)  # its range is fitted already
        return
    if (result := shown.result if shown else state.result) is None:
        return
    values = (result.denoised or result.frame.buffers["color"]).array()
    values = srgb_decode(values) if result.frame.encoding.srgb else values
    finite = values[np.isfinite(values)]
    if finite.size and (span := float(finite.max()) - float(finite.min())) > 1e-12:
        set_tone(state, exposure_stops=-math.log2(span), offset=-float(finite.min()) / span)


class Inspector:
    def __init__(self, state: ViewerState, jobs: Jobs) -> None:
        self._state, self._jobs = state, jobs
        self._histograms_of: object = None
        self._histogram_due_s = 0.0

    def update(self) -> None:
        if self._state.window.tab == "Display" and self._state.window.show_overlay:
            self._count_histograms()

    def _count_histograms(self) -> None:
        sides = [side for side in self._state.sides if side.is_ready]
        subject, is_resting = [side.picture for side in sides], time.monotonic() < self._histogram_due_s
        if self._histograms_of == subject or is_resting or self._jobs.is_running("histogram"):
            return
        self._histograms_of, self._histogram_due_s = subject, time.monotonic() + HISTOGRAM_INTERVAL_S
        frames, deliver = [side.as_frame() for side in sides], partial(setattr, self._state.inspection, "histograms")
        self._jobs.start("histogram", lambda: [histogram(each.color, each.encoding.srgb) for each in frames], deliver)
