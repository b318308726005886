"""Where the camera is in each frame of a repeatable run. docs/tracer.md describes the file."""

import bisect
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ...weights.errors import GrainlessError
from ..camera import Camera
from .tables import CAMERA_KEYS, Mistake, Table, read_camera, reading

ORBIT = "orbit"
FRAME_STEP_S = 1 / 30  # how far a scene's animation goes in one frame of a repeatable run
LARGEST_FILE_MB = 64
_LAST_FRAME = 10**9
_SWING_DEG = 30
_SWING_FRAMES = 240


class CameraPath(Protocol):
    @property
    def frames(self) -> int:
        """After so many it starts again."""

    def at(self, index: int) -> Camera:
        """The first frame's index is 0."""


@dataclass(frozen=True)
class _Orbit:
    """To either side and back: a whole circle would pass through the walls of most scenes."""

    home: Camera
    frames: int = _SWING_FRAMES

    def at(self, index: int) -> Camera:
        swing = math.sin(math.tau * (index % self.frames) / self.frames)
        return replace(self.home, yaw_deg=self.home.yaw_deg + _SWING_DEG * swing)


@dataclass(frozen=True)
class _Keyframes:
    numbers: list[int]  # rising, from 1
    cameras: list[Camera]

    @property
    def frames(self) -> int:
        return self.numbers[-1]

    def at(self, index: int) -> Camera:
        number = index % self.frames + 1
        after = bisect.bisect_left(self.numbers, number)
        if after == 0 or self.numbers[after] == number:
            return self.cameras[after]
        share = (number - self.numbers[after - 1]) / (self.numbers[after] - self.numbers[after - 1])
        start, end = asdict(self.cameras[after - 1]), asdict(self.cameras[after])
        between = {key: start[key] + share * np.subtract(end[key], start[key]) for key in start if key != "up"}
        return replace(self.cameras[after - 1], **between)


def load_camera_path(name: str | Path, home: Camera) -> CameraPath:
    """`orbit`, or a file. `home` is the camera that it starts from."""
    if name == ORBIT:
        return _Orbit(home)
    if not Path(name).suffix and not Path(name).exists():
        raise GrainlessError(f"there is no camera path {str(name)!r}; give {ORBIT} or a file")
    numbers: list[int] = []
    cameras: list[Camera] = []
    with reading(Path(name), LARGEST_FILE_MB) as values:
        if "shapes" in values:
            raise Mistake("this is a scene, not a camera path; give it to --scene")
        for table in Table(values, "", ["camera"]).tables("camera", ("frame", *CAMERA_KEYS), _LAST_FRAME):
            earliest = numbers[-1] + 1 if numbers else 1
            numbers.append(table.count("frame", earliest, earliest, _LAST_FRAME))
            cameras.append(read_camera(table, cameras[-1] if cameras else home))
    return _Keyframes(numbers, cameras)


def toml_lines(values: dict[str, Any]) -> str:
    """For numbers and vectors, which TOML writes as JSON does."""
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


class CameraPathWriter:
    """Writes a flight as it happens, so that a crash loses none of it. It never replaces a file."""

    def __init__(self, path: Path) -> None:
        self.path, self.frames = path, 0
        self._written: dict[str, Any] = {}
        self._written_frame = 0
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("x", encoding="utf-8")
            self._file.write("# A camera path, for grainless --camera-path.\n")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GrainlessError(f"cannot write {self.path}: {error.strerror or error}") from None

    def _write_key(self, changes: dict[str, Any]) -> None:
        lines = toml_lines({"frame": self.frames} | changes)
        with self._writing():
            self._file.write(f"\n[[camera]]\n{lines}")
            self._file.flush()
        self._written |= changes
        self._written_frame = self.frames

    def _end_rest(self) -> None:
        """Without a key at its end, a rest would be played as a slow move to the next key."""
        if self._written_frame < self.frames:
            self._write_key({})

    def add(self, camera: Camera) -> None:
        """The next frame's camera."""
        changes = {key: value for key, value in asdict(camera).items() if value != self._written.get(key)}
        if changes:
            self._end_rest()
        self.frames += 1
        if changes:
            self._write_key(changes)

    def close(self) -> None:
        """A flight of no frames leaves no file."""
        with self._writing():
            with self._file:
                self._end_rest()
            if not self.frames:
                self.path.unlink(missing_ok=True)
