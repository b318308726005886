"""The form that denoises a whole shot, and how its run is going."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..images.formats.movie import is_movie
from ..images.options import AUTOMATIC, ReadOptions
from .messages import Message


@dataclass
class ShotForm:
    inputs: tuple[str, ...] = ()  # as `grainless denoise` takes them
    folder: Path = field(default_factory=Path.cwd)  # that holds them
    stem: str = "shot"
    reading: ReadOptions = AUTOMATIC
    fps: float | None = None
    launch_flags: tuple[str, ...] = ()  # those of the viewer's that the window has no control for
    output: str = ""  # as typed
    frames: str = ""
    loop: str = ""  # the timeline's range when the form was last opened
    temporal: bool = True
    passes: bool = False
    alpha: bool | None = None  # None: as the quality has it

    @property
    def output_path(self) -> Path:
        return self.folder / os.path.expanduser(self.output.strip())  # noqa: PTH111 (Path.expanduser raises on "~nobody")

    @property
    def is_movie(self) -> bool:
        return is_movie(self.output_path)

    def choose_output(self, *, movie: bool) -> None:
        """A movie goes into the folder that the frames would have, and the other way round."""
        if movie != self.is_movie:
            path = self.output_path
            folder = path.parent if self.is_movie or "#" in path.name else path
            self.output = str(folder / f"{self.stem}.mp4" if movie else folder)


@dataclass
class ShotRun:
    command_line: str
    output: Path
    done: int = 0
    total: int | None = None  # None while it starts
    left_s: float | None = None
    remarks: list[Message] = field(default_factory=list)
    is_cancelled: bool = False
    outcome: Message | None = None


@dataclass
class Shot:
    form: ShotForm | None = None
    run: ShotRun | None = None  # the last one
    is_shown: bool = False

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.outcome is None
