"""Writes display values as an H.264 movie, through PyAV."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ....weights.errors import GrainlessError
from .dither import rounded
from .frame_rate import parse_rate
from .labels import OTHER
from .overwriting import CAREFUL, Guard
from .view_transforms import PLAIN_VIEW

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
LARGEST_SIDE_PX = 16384  # x264's limit
DEFAULT_CRF = 16
DEFAULT_FPS = 24
LONGEST_HOLD_FRAMES = 10_000

_ENCODER = "libx264"
# Left alone, it smooths the dither away, and the bands come back.
_KEEPING_DITHER = "dct-decimate=0:deadzone-intra=0:deadzone-inter=0:trellis=0:aq-strength=1.2"
# Code points of ITU-T H.273, which FFmpeg uses as they are.
_BT709, _SRGB_TRANSFER, _P3_D65_PRIMARIES = 1, 13, 12
_LIMITED_RANGE = 1
# Words in a display's name, with its primaries and transfer function. The first that fits counts.
_DISPLAY_TAGS = (
    (("display p3 hdr", "pq", "2084", "hlg", "2020"), None),
    (("display p3",), (_P3_D65_PRIMARIES, _SRGB_TRANSFER)),
    (("srgb",), (_BT709, _SRGB_TRANSFER)),
    (("1886", "709"), (_BT709, _BT709)),
)
_BT709_LUMA = (0.2126, 0.7152, 0.0722)

_log = logging.getLogger(__name__)


def is_movie(path: Path) -> bool:
    return path.suffix.lower() in CONTAINERS


def _library() -> Any:
    try:
        import av
    except ImportError:
        raise GrainlessError("writing a movie needs PyAV: pip install 'grainless[movie]'") from None
    if _ENCODER not in av.codecs_available:
        raise GrainlessError(
            f"this build of PyAV has no {_ENCODER}; install its wheel: pip install --only-binary av av"
        )
    return av


def check_movie(path: Path, fps: str | float | Fraction = DEFAULT_FPS) -> None:
    """Raises what can be known to fail before any frame is made."""
    if not is_movie(path):
        raise GrainlessError(f"cannot write a movie to {path}: its name must end in one of {', '.join(CONTAINERS)}")
    if path.is_dir():
        raise GrainlessError(f"cannot write a movie to {path}: a folder has that name")
    try:
        parse_rate(fps)
    except ValueError as error:
        raise GrainlessError(str(error)) from None
    _library()


def frame_places(path: Path, numbers: Sequence[int | None]) -> list[int]:
    """Where in the movie each frame begins, from 0. Stills, which have no numbers, follow one another."""
    known = [number for number in numbers if number is not None]
    if len(known) < len(numbers) or any(later <= earlier for earlier, later in pairwise(known)):
        return list(range(len(numbers)))
    for earlier, later in pairwise(known):
        if later - earlier > LONGEST_HOLD_FRAMES:
            raise GrainlessError(
                f"cannot write {path}: frame {later} follows frame {earlier}, and a movie holds a frame "
                f"for at most {LONGEST_HOLD_FRAMES}; choose a range of frames"
            )
    return [number - known[0] for number in known]


def _tags_for(display: str) -> tuple[int, int]:
    name = display.casefold()
    tags = next((tags for words, tags in _DISPLAY_TAGS if any(word in name for word in words)), None)
    if tags is None:
        _log.warning("the movie is tagged as sRGB, so players will not show it as the display %r would", display)
    return tags or (_BT709, _SRGB_TRANSFER)


def _yuv420(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """The BT.709 limited-range planes, one under another, of a picture with even sides.

    FFmpeg's converter would start from 8 bits, and round in a way that differs between its versions.
    """
    height, width = pixels.shape[:2]
    rgb: NDArray[Any] = pixels.astype(np.float32)
    rgb = rgb / np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else np.fmin(np.fmax(rgb, 0), 1)
    red, green, blue = np.moveaxis(rgb, 2, 0)
    luma = _BT709_LUMA[0] * red + _BT709_LUMA[1] * green + _BT709_LUMA[2] * blue
    planes = [rounded(16 + 219 * luma)]
    for difference, weight in ((blue - luma, _BT709_LUMA[2]), (red - luma, _BT709_LUMA[0])):
        # H.264 puts chroma between two rows, and on the left column of two.
        rows = np.pad(difference[::2] + difference[1::2], ((0, 0), (1, 0)), "edge")
        chroma = (rows[:, :-2:2] + 2 * rows[:, 1::2] + rows[:, 2::2]) / 8
        planes.append((128.5 + 112 / (1 - weight) * chroma).astype(np.uint8))  # dither here would show as colour noise
    return np.concatenate([plane.ravel() for plane in planes]).reshape(height * 3 // 2, width)


class MovieWriter:
    """The movie takes its name only when it is finished."""

    def __init__(
        self,
        path: Path,
        fps: str | float | Fraction = DEFAULT_FPS,
        display: str = PLAIN_VIEW,
        crf: int = DEFAULT_CRF,
        guard: Guard = CAREFUL,
    ) -> None:
        """`display` names the display that the values are meant for. A higher `crf` gives a smaller, worse file."""
        check_movie(path, fps)
        self.path, self.frames = path, 0
        self.rate, self.pixel_aspect = parse_rate(fps), Fraction(1)  # either may be set before the first frame
        self._av, self._crf, self._tags = _library(), crf, _tags_for(display)
        self._last: NDArray[np.uint8] | None = None
        self._size: tuple[int, int] | None = None
        self._container: Any = None
        self._stream: Any = None
        self._open = ExitStack()
        with self._discarding_on_failure():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Absolute, or FFmpeg would take what comes before a colon for a protocol.
            temporary = self._open.enter_context(guard.writing(path)).absolute()
            temporary.touch()
            container = CONTAINERS[path.suffix.lower()]
            # The labels are completed afterwards, which would spoil a checksum.
            options = {"write_crc32": "0"} if container == "matroska" else {"movflags": "+faststart+write_colr"}
            self._container = self._av.open(str(temporary), "w", format=container, container_options=options)
            self._container.metadata["comment"] = OTHER.as_text()

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, self._av.FFmpegError) as error:
            self.discard()
            raise GrainlessError(f"cannot write {self.path}: {error.strerror or error}") from None
        except BaseException:
            self.discard()
            raise

    def _start_stream(self, width: int, height: int) -> None:
        if max(width, height) > LARGEST_SIDE_PX:
            raise GrainlessError(f"cannot write {self.path}: a movie's sides are at most {LARGEST_SIDE_PX} pixels")
        options = {"crf": str(self._crf), "x264-params": _KEEPING_DITHER}
        self._stream = self._container.add_stream(_ENCODER, rate=self.rate, options=options)
        codec = self._stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.sample_aspect_ratio = self.pixel_aspect
        codec.color_primaries, codec.color_trc = self._tags
        codec.colorspace, codec.color_range = _BT709, _LIMITED_RANGE

    def add(self, pixels: NDArray[Any], place: int = 0) -> None:
        """(H, W, 3) display values, as bytes or as floats in [0, 1]. A fourth channel is ignored.

        The frame before is held until `place`. Where there is none before, this one starts early.
        """
        height, width = pixels.shape[:2]
        if self._container is None:
            raise GrainlessError(f"cannot write {self.path}: the movie is closed")
        with self._discarding_on_failure():
            if self._size is None:
                self._size = width, height
                self._start_stream(width + width % 2, height + height % 2)
            elif self._size != (width, height):
                first = "{}x{}".format(*self._size)
                raise GrainlessError(f"cannot write {self.path}: it began at {first}, but a frame is {width}x{height}")
            # The only chroma layout that all players take needs even sides.
            even = np.pad(pixels[..., :3], ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            planes = _yuv420(even)
        self.hold(place)
        self._last = planes
        self.hold(max(place, self.frames) + 1)

    def hold(self, until: int) -> None:
        """Repeats the last frame until the movie has so many. Editors expect a constant rate."""
        with self._discarding_on_failure():
            while self._container is not None and self._last is not None and self.frames < until:
                frame = self._av.VideoFrame.from_ndarray(self._last, format="yuv420p")
                frame.pts, frame.time_base = self.frames, 1 / self.rate
                self._container.mux(self._stream.encode(frame))
                self.frames += 1

    def finish_flawed(self, length: int = 0) -> str:
        """For a movie that lacks frames: it is kept only if it replaces none. Says what became of it.

        Its last frame is held until it has `length`.
        """
        if self._container is not None and self.frames and not self.path.exists():
            self.hold(length)
            self.finish()
            return f"{self.path} is incomplete"
        self.discard()
        return f"{self.path} is left as it was" if self.path.exists() else f"{self.path} is not written"

    def finish(self) -> None:
        if self._container is None:
            return
        with self._discarding_on_failure():
            if not self.frames:
                raise GrainlessError(f"cannot write {self.path}: there are no frames")
            self._container.mux(self._stream.encode(None))
            self._container.close()
            self._container = self._stream = None
            self._open.close()

    def discard(self) -> None:
        """Leaves nothing behind, and any older file as it was."""
        container, self._container, self._stream = self._container, None, None
        if container is not None:
            with suppress(OSError, self._av.FFmpegError):
                container.close()
        with suppress(GrainlessError), self._open:
            raise GrainlessError("discarded")  # `replacing` keeps its file only if its block ends well

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_exception: object) -> None:
        if kind is None:
            self.finish()
        else:
            self.discard()
