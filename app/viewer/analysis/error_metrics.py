"""The reference, and the errors of both sides against it, or of A against B. Measured off the main thread."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from ....weights.errors import GrainlessError
from ...frame import Frame
from ...jobs import Jobs
from ...picture import picture_of
from ...state.compare import ErrorPoint, Measurement, Scores, Side
from ...state.viewer import ViewerState

CURVE_SAMPLE_RATIO = 1.25
# While frames flow, measuring rests this many times as long as it took, to leave the cores to the denoiser.
REST_RATIO = 2.0
_JOBS = ("reference", "measure", "curve")


def _scores(image: Frame, reference: Frame, *, hdr_flip: bool) -> Scores:
    from ...measure.quality.metrics import compare_frames

    found = compare_frames(image, reference, hdr_flip=hdr_flip)
    is_whole = found.error_map is not None and found.error_map.shape == (image.height, image.width)
    error_map = picture_of(found.error_map) if is_whole else None
    return Scores(found.identical, found.psnr, found.rel_mse, found.flip, found.hdr_flip, error_map)


def _error_point(samples: int, frames: list[Frame], reference: Frame) -> ErrorPoint:
    from ...measure.quality.metrics import compare_frames

    noisy, denoised = (compare_frames(frame, reference, flip=False, hdr_flip=False).psnr for frame in frames)
    return ErrorPoint(samples, noisy, denoised)


class ErrorMetrics:
    def __init__(self, state: ViewerState, jobs: Jobs) -> None:
        self._state, self._compare, self._jobs = state, state.compare, jobs
        self._measured: object = None
        self._due_s = 0.0
        self._curve_of: object = None
        self._curve_samples = 0
        self._reference_path: Path | None = None

    @property
    def is_settled(self) -> bool:
        """Nothing more will appear for the picture now shown."""
        is_busy = self._reference_path or any(map(self._jobs.is_running, _JOBS))
        return not is_busy and self._question() in (None, self._measured)

    def load_reference(self, path: Path) -> None:
        self._reference_path = path

    def set_reference(self, reference: Frame | None) -> None:
        compare = self._compare
        compare.reference, compare.measurement, compare.error_curve = reference, None, []
        self._measured = self._curve_of = None
        if reference is None:
            compare.error_map = False
        else:
            self._state.window.tab = "Compare"

    def pin(self, half: str) -> None:
        result = self._state.result
        if result is None or result.denoised is None:
            raise GrainlessError("there is no denoised picture to pin yet")
        frame = Side(result, is_denoised=half == "denoised").as_frame()
        made_by = "as rendered" if half == "noisy" else result.info.title if result.info else "denoised"
        samples = f", {frame.live.samples} samples" if frame.live.samples else ""
        self.set_reference(replace(frame, name=f"{frame.name} ({made_by}{samples})"))

    def update(self) -> None:
        self._start_loading_reference()
        self._measure()
        result, reference = self._state.result, self._state.usable_reference
        if result and result.denoised and reference and result.frame.live.samples and not self._compare.against:
            self._extend_curve(result.frame.live.samples, reference, (result.frame.live.view_id, result.settings))

    def _start_loading_reference(self) -> None:
        if self._reference_path is None or self._jobs.is_running("reference"):
            return
        path, self._reference_path = self._reference_path, None

        def read() -> Frame:
            from ...images.reader import read_picture

            return read_picture(path)

        self._jobs.start("reference", read, self.set_reference)

    @property
    def _is_table_shown(self) -> bool:
        return self._state.window.tab == "Compare" and self._state.window.show_overlay

    def _question(self) -> object:
        """What there is to measure, if anything. HDR-FLIP is many times as dear, so it waits for the table."""
        state = self._state
        if not (state.usable_reference or self._compare.against) or not all(side.is_ready for side in state.sides):
            return None
        if state.is_busy:
            return None
        return state.measured_subject, [side.picture for side in state.sides], self._is_table_shown

    def _measure(self) -> None:
        state, question = self._state, self._question()
        is_resting = state.frames_flow and time.monotonic() < self._due_s
        if question in (None, self._measured) or is_resting or self._jobs.is_running("measure"):
            return
        self._measured, started_s = question, time.monotonic()
        subject, reference, (a, b) = state.measured_subject, state.usable_reference, map(Side.as_frame, state.sides)
        score = partial(_scores, hdr_flip=(hdr_flip := self._is_table_shown))

        def measure() -> Measurement:
            scores = (score(a, reference), score(b, reference)) if reference else (score(a, b), None)
            return Measurement(subject, hdr_flip, scores)

        def deliver(measurement: Measurement) -> None:
            self._compare.measurement = measurement
            self._due_s = time.monotonic() + REST_RATIO * (time.monotonic() - started_s)

        self._jobs.start("measure", measure, deliver)

    def _extend_curve(self, samples: int, reference: Frame, view: object) -> None:
        if (reference, view) != self._curve_of or samples < self._curve_samples:
            self._curve_of, self._curve_samples, self._compare.error_curve = (reference, view), 0, []
        if samples < self._curve_samples * CURVE_SAMPLE_RATIO or self._jobs.is_running("curve"):
            return
        self._curve_samples, frames = samples, [side.as_frame() for side in self._state.sides]
        # Bound to this list, a point that arrives after the curve has restarted is lost with it.
        self._jobs.start("curve", partial(_error_point, samples, frames, reference), self._compare.error_curve.append)
