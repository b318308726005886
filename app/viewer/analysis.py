"""Figures about the shown picture: probe, histogram, and errors against a reference. The slow ones run off-thread."""

import math
import time
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import LUMINANCE, Image, srgb_decode
from ...weights.errors import GrainlessError
from ..frame import Frame
from ..picture import pictures
from ..state import geometry
from ..state.viewer import ErrorPoint, Kind, Measurement, OpenImage, Probe, Result, Scores, ViewerState
from .background import Background
from .readback import pictures_on_host, read_pixel

HISTOGRAM_STOPS = (-12, 6)
HISTOGRAM_BINS = 72
HISTOGRAM_SAMPLES = 200_000
HISTOGRAM_INTERVAL_S = 0.25
CURVE_SAMPLE_RATIO = 1.25
# On a live source, measuring rests this many times as long as it took, to leave the cores to the denoiser.
MEASURE_REST_RATIO = 2.0


def histogram(color: Image, srgb: bool) -> NDArray[np.float32]:
    """The share of pixels in each quarter stop of luminance; what lies beyond is counted at the ends."""
    stride = math.ceil(math.sqrt(color.shape[0] * color.shape[1] / HISTOGRAM_SAMPLES))
    sampled = np.nan_to_num(color[::stride, ::stride], posinf=1e30, neginf=0).clip(0, 1e30)
    luminance = ((srgb_decode(sampled.clip(0, 1)) if srgb else sampled) * LUMINANCE).sum(axis=2)
    stops = np.log2(np.maximum(luminance, 1e-30)).clip(*HISTOGRAM_STOPS)
    counts = np.histogram(stops, HISTOGRAM_BINS, HISTOGRAM_STOPS)[0]
    return np.asarray(counts / stops.size, np.float32)


def _scores(color: Image, srgb: bool, reference: Frame) -> Scores:
    from ..measure.metrics import compare, display_values

    found = compare(display_values(color, srgb), display_values(reference.color, reference.srgb))
    return Scores(found.psnr, found.flip, found.error_map)


def _error_point(samples: int, frame: Frame, denoised: Image, reference: Frame) -> ErrorPoint:
    from ..measure.metrics import display_values, psnr_db

    truth = display_values(reference.color, reference.srgb)
    return ErrorPoint(
        samples, *(psnr_db(display_values(color, frame.srgb), truth) for color in (frame.color, denoised))
    )


class Analysis:
    def __init__(self, state: ViewerState, background: Background) -> None:
        self._state, self._background = state, background
        self._measured: tuple[Result, Frame] | None = None
        self._measure_due_s = self._histogram_due_s = 0.0
        self._histogram_of: Result | None = None
        self._curve_of: tuple[Frame, int | None, int] | None = None  # reference, view and generation
        self._curve_samples = 0
        self._layer_of: tuple[Frame, str] | None = None
        self._reference_path: Path | None = None

    @property
    def is_settled(self) -> bool:
        """Nothing more will appear for the picture now shown."""
        result, reference = self._state.result, self._state.usable_reference
        is_measured = not (result and reference) or result.denoised is None or self._measured == (result, reference)
        is_busy = self._reference_path or any(map(self._background.is_running, ("reference", "measure", "curve")))
        return is_measured and not is_busy

    def load_reference(self, path: Path) -> None:
        self._reference_path = path

    def set_reference(self, reference: Frame | None) -> None:
        state = self._state
        state.reference, state.measurement, state.error_curve = reference, None, []
        self._measured = self._curve_of = None
        if reference is None:
            state.error_map = False
        else:
            state.tab = "Compare"

    def pin(self, half: str) -> None:
        state = self._state
        if state.selected is None or state.result is None or state.result.info is None:
            raise GrainlessError("there is no denoised picture to pin yet")
        frame, denoised = pictures_on_host(state.result)
        assert denoised is not None
        made_by = state.result.info.model if half == "denoised" else "as rendered"
        samples = f", {state.result.shot.samples} samples" if state.result.shot.samples else ""
        name = f"{frame.name} ({made_by}{samples})"
        color = denoised if half == "denoised" else frame.color
        self.set_reference(Frame(name, pictures(color=color, alpha=frame.alpha), hdr=frame.hdr, srgb=frame.srgb))

    def normalise(self) -> None:
        """Maps the darkest value to black and the brightest to white."""
        state = self._state
        if state.result is None:
            return
        frame, denoised = pictures_on_host(state.result)
        values = frame.color if denoised is None else denoised
        values = srgb_decode(values) if frame.srgb else values
        if state.layer is not None and state.layer_pixels is not None:
            values = state.layer_pixels[1]
        finite = values[np.isfinite(values)]
        if finite.size and (span := float(finite.max()) - float(finite.min())) > 1e-12:
            state.exposure_stops, state.offset = -math.log2(span), -float(finite.min()) / span

    def update(self) -> None:
        self._start_loading_reference()
        image, result = self._state.selected, self._state.result
        if image is None or result is None:
            return
        self._load_layer(image, result)
        if result.denoised is None:
            return
        if self._state.tab == "Display" and self._state.show_overlay:
            self._count_histograms(result)
        if reference := self._state.usable_reference:
            self._measure(image, result, reference)
            if result.shot.samples is not None:
                self._extend_curve(result, result.shot.samples, reference)

    def _start_loading_reference(self) -> None:
        if self._reference_path is None or self._background.is_running("reference"):
            return
        path, self._reference_path = self._reference_path, None

        def read() -> Frame:
            from ..images.reader import read_picture

            return read_picture(path)

        self._background.start("reference", read, self.set_reference)

    def _load_layer(self, image: OpenImage, result: Result) -> None:
        state, frame, layer = self._state, result.frame, self._state.layer
        if layer is None or image.kind is Kind.TRACER or not isinstance(frame, Frame):
            self._layer_of = state.layer_pixels = None
            return
        if self._layer_of == (frame, layer) or self._background.is_running("layer"):
            return
        self._layer_of = (frame, layer)
        path, source = result.shot.path, image.source

        def read() -> tuple[str, Image]:
            if path is None:
                return layer, source.layer_pixels(layer)
            from ..images.reader import read_layer

            return layer, read_layer(path, layer)

        self._background.start("layer", read, partial(setattr, state, "layer_pixels"))

    def _count_histograms(self, result: Result) -> None:
        is_resting = time.monotonic() < self._histogram_due_s
        if self._histogram_of is result or is_resting or self._background.is_running("histogram"):
            return
        self._histogram_of, self._histogram_due_s = result, time.monotonic() + HISTOGRAM_INTERVAL_S
        frame, denoised = pictures_on_host(result)
        assert denoised is not None
        self._background.start(
            "histogram",
            lambda: {"noisy": histogram(frame.color, frame.srgb), "denoised": histogram(denoised, frame.srgb)},
            partial(setattr, self._state, "histograms"),
        )

    def _measure(self, image: OpenImage, result: Result, reference: Frame) -> None:
        is_resting = bool(image.source.live) and time.monotonic() < self._measure_due_s
        if self._measured == (result, reference) or is_resting or self._background.is_running("measure"):
            return
        self._measured, started_s = (result, reference), time.monotonic()
        frame, denoised = pictures_on_host(result)
        assert denoised is not None

        def measure() -> Measurement:
            noisy, clean = (_scores(color, frame.srgb, reference) for color in (frame.color, denoised))
            return Measurement(image, result, reference, noisy, clean)

        def deliver(measurement: Measurement) -> None:
            self._state.measurement = measurement
            self._measure_due_s = time.monotonic() + MEASURE_REST_RATIO * (time.monotonic() - started_s)

        self._background.start("measure", measure, deliver)

    def _extend_curve(self, result: Result, samples: int, reference: Frame) -> None:
        state, subject = self._state, (reference, result.shot.view_id, result.generation)
        if subject != self._curve_of or samples < self._curve_samples:
            self._curve_of, self._curve_samples, state.error_curve = subject, 0, []
        if samples < self._curve_samples * CURVE_SAMPLE_RATIO or self._background.is_running("curve"):
            return
        self._curve_samples = samples
        frame, denoised = pictures_on_host(result)
        assert denoised is not None
        # Bound to this list, a point that arrives after the curve has restarted is lost with it.
        self._background.start(
            "curve", partial(_error_point, samples, frame, denoised, reference), state.error_curve.append
        )


def probe(state: ViewerState) -> Probe | None:
    """The stored values under the pointer, before any repair, exposure or view."""
    result, pointer = state.result, state.pointer_px
    if result is None or pointer is None:
        return None
    for pane in geometry.panes(state):
        pixel = pane.pixel_at(*pointer)
        if pixel is None or pane.content is geometry.Content.FEATURES:
            continue
        frame, reference = result.frame, state.usable_reference
        shown = {
            "noisy": frame.color,
            "denoised": result.denoised,
            "reference": reference.color if reference else None,
        }
        if pane.content is geometry.Content.LAYER:
            shown = {state.layer or "": layer_picture(state)}
        elif pane.content in (geometry.Content.ALBEDO, geometry.Content.NORMAL):
            role = pane.content.name.lower()
            shown = {role: getattr(frame, role)}
        elif isinstance(frame, Frame):
            shown["alpha"] = frame.alpha
        column, row = min(pixel[0], frame.width - 1), min(pixel[1], frame.height - 1)
        values = {name: read_pixel(picture, column, row) for name, picture in shown.items() if picture is not None}
        window = geometry.windows_of(frame)[1]
        return Probe(window.x + column, window.y + row, values)
    return None


def layer_picture(state: ViewerState) -> Image | int | None:
    """The layer being browsed, once it has been read."""
    assert state.result is not None and state.layer is not None
    frame = state.result.frame
    if state.source_of(Kind.TRACER):
        return frame.albedo if state.layer == "albedo" else frame.normal
    name, pixels = state.layer_pixels or (None, None)
    return (
        pixels
        if name == state.layer and pixels is not None and pixels.shape[:2] == (frame.height, frame.width)
        else None
    )
