"""Turns the inputs and output on a command line into a list of files to read and write."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from ...weights.errors import GrainlessError
from ..images.aovs.sidecars import pass_name
from ..images.formats.movie import is_movie
from ..images.formats.overwriting import Guard, identity
from ..images.formats.precheck import is_image_name
from ..images.options import ReadOptions
from ..images.sequences.frame_files import FrameFile, frames_given, is_folder, numbered, sequence_at
from ..images.sequences.numbering import FrameRange, Pattern, Shard, describe_missing
from ..images.writer import plugin_for
from ..temporal.shots import Shots

_TEMPORAL_SHARD_FRAMES = 24  # each block denoises six of its neighbours' frames again


class PlanError(GrainlessError):
    """The inputs and the output do not go together."""


@dataclass(frozen=True)
class FrameTask:
    item: FrameFile
    output: Path
    reads: tuple[Path, ...]  # the input, and every file that may guide it or is blended with it
    in_place: bool = False
    window: tuple[FrameFile, ...] = ()  # with --temporal, the frames that it is blended with, itself included


@dataclass
class Plan:
    items: list[FrameFile] = field(default_factory=list)  # whatever the range and shard
    shots: Shots = field(default_factory=lambda: Shots((), ReadOptions()))  # the same
    tasks: list[FrameTask] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # a line for each input that is not there
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    output: str
    options: ReadOptions
    frames: FrameRange | None = None
    shard: Shard | None = None
    overwrite: bool = False
    watch: bool = False
    temporal: bool = False
    motion: str | None = None

    @property
    def is_movie(self) -> bool:
        return is_movie(Path(self.output)) and not is_folder(self.output)

    @property
    def is_one_file(self) -> bool:
        return len(self.inputs) == 1 and sequence_at(self.inputs[0]) is None

    def output_pattern(self) -> Pattern | None:
        pattern = None if is_folder(self.output) or self.is_movie else Pattern.parse(self.output)
        # `take#2.exr` is a likelier reading than a pattern, where there is only one file.
        return None if pattern and pattern.digits == 1 and self.is_one_file else pattern

    def output_folder(self) -> Path | None:
        output = Path(self.output)
        if is_folder(self.output) or not output.suffix:
            return output
        many = not self.is_one_file and not self.output_pattern()
        return output if many and not (is_image_name(output.name) or self.is_movie) else None

    def is_part_of_a_batch(self, plan: Plan) -> bool:
        return bool(len(plan.items) > 1 or plan.absent or self.frames or self.shard or self.watch)

    def is_selected(self, number: int | None, unnumbered_position: int = 0) -> bool:
        """A frame's shard follows from its number alone, so tasks agree even while files are still appearing."""
        if number is None:
            position = None if self.frames else unnumbered_position
        else:
            position = self.frames.position(number) if self.frames else number - 1
        block = _TEMPORAL_SHARD_FRAMES if self.temporal and number is not None else 1
        return position is not None and (self.shard is None or self.shard.takes(position // block))

    def wanted_numbers(self) -> Iterable[int]:
        return filter(self.is_selected, self.frames or ())


def make_plan(request: Request) -> Plan:
    """Raises PlanError, before anything is written, if an input or another frame's output would be lost."""
    plan = Plan()
    seen = _find_items(request, plan)
    if request.is_movie:
        _keep_one_shot(plan)
    _find_gaps(request, plan)
    if not (request.is_movie or request.output_folder() or request.output_pattern()):
        chosen = [item for item in plan.items if not request.frames or request.is_selected(item.number)]
        if len(chosen) > 1 or (request.watch and not request.is_one_file):
            raise PlanError(f"several frames cannot go into {request.output}; give a folder, or a name with ####")
    if not (request.output_folder() or request.is_movie):
        plugin_for(Path(request.output))

    plan.shots = Shots(plan.items, request.options, request.motion)
    reads = {item: plan.shots.inputs(item) for item in plan.items}
    inputs = Guard((path for paths in (seen, *reads.values()) for path in paths), overwrite=request.overwrite)
    used = {path for paths in reads.values() for path in paths}
    if strays := [path for path in seen if path not in used and (name := pass_name(path)) and name.role != "other"]:
        more = f", like {len(strays) - 1} more," * (len(strays) > 1)
        plan.warnings.append(f"{strays[0]}{more} is named as a guide but fits no frame, so it is left out")
    writers: dict[Path, Path] = {}
    for index, item in enumerate(plan.items):
        if request.frames and not replace(request, shard=None).is_selected(item.number):
            continue
        output = _output_for(request, item)
        if (other := writers.setdefault(output, item.path)) != item.path and not request.is_movie:
            raise PlanError(f"{other} and {item.path} would both be written to {output}; denoise them in separate runs")
        if in_place := inputs.is_input(output):
            _check_in_place(request, plan, item, output)
            inputs.check(output)
        if request.is_selected(item.number, zlib.crc32(os.fsencode(item.path.name)) if request.watch else index):
            window = tuple(plan.shots.window(item)) if request.temporal else ()
            needed = tuple(path for other in window or [item] for path in reads[other])
            plan.tasks.append(FrameTask(item, output, needed, in_place, window))
    return plan


def _check_in_place(request: Request, plan: Plan, item: FrameFile, output: Path) -> None:
    cure = "choose another output, since not even --overwrite allows that"
    if request.temporal:
        raise PlanError(f"{output} is one of the inputs, which --temporal needs for the next frames; {cure}")
    if request.watch:
        raise PlanError(f"{output} is one of the inputs, which --watch follows; {cure}")
    if len(plan.items) > 1 and identity(output) != identity(item.path):
        raise PlanError(f"{item.path} would be written over {output}, another input; {cure}")


def _keep_one_shot(plan: Plan) -> None:
    """For a movie, in order. Stills alone make a movie too, but one beside a shot is a stray."""
    shots = Counter(item.sequence for item in plan.items if item.number is not None)
    longer = [name for name, frames in shots.items() if frames > 1] or list(shots)
    if len(longer) > 1:
        raise PlanError(f"a movie holds one shot, and the inputs have {len(longer)}, such as {min(longer)}; name one")
    if not longer:
        return
    if strays := [item.path for item in plan.items if item.sequence not in longer]:
        more = f", like {len(strays) - 1} more," * (len(strays) > 1)
        plan.warnings.append(f"{strays[0]}{more} is no frame of {longer[0]}, so it is left out of the movie")
    plan.items = sorted((item for item in plan.items if item.sequence in longer), key=lambda item: item.number or 0)
    for first, second in pairwise(plan.items):
        if first.number == second.number:
            raise PlanError(f"{first.path} and {second.path} are both frame {first.number}; name one pattern")


def _output_for(request: Request, item: FrameFile) -> Path:
    if folder := request.output_folder():
        return folder / item.path.name
    if pattern := request.output_pattern():
        if item.number is None:
            raise PlanError(f"{item.path} has no frame number to put into {request.output}; give a folder instead")
        return pattern.path(item.number)
    return Path(request.output)


def _find_items(request: Request, plan: Plan) -> list[Path]:
    """Fills in the plan's items, and returns every file that the inputs name, guides included."""
    items: list[FrameFile] = []
    files: list[Path] = []
    seen: list[Path] = []
    for text in request.inputs:
        if (sequence := sequence_at(text)) is None:
            files.append(Path(text))
            continue
        found = sequence.images() if is_folder(sequence.folder) else []
        # An earlier run's results may lie among the inputs.
        found = [path for path in found if not _is_result(request, path)] or found
        seen += found
        # A glob that matches only guides means them.
        new = sequence.frames(found) or (numbered(found) if sequence.glob and not request.watch else [])
        items += new
        if not new:
            plan.absent.append(f"{text} holds no frames" if is_folder(text) else f"no file matches {text}")

    present = [path for path in files if os.path.lexists(path)]
    plan.absent += [f"cannot read {path}: No such file or directory" for path in files if not os.path.lexists(path)]
    items += frames_given(present)
    unique: dict[Path, FrameFile] = {}
    folders = {folder: Path(os.path.realpath(folder)) for folder in {item.path.parent for item in items}}
    for item in items:
        unique.setdefault(folders[item.path.parent] / item.path.name, item)
    plan.items = list(unique.values())
    return seen + present


def _is_result(request: Request, path: Path) -> bool:
    if pattern := request.output_pattern():
        return pattern.number(path.name) is not None and identity(path.parent) == identity(pattern.folder)
    folder = request.output_folder()
    # Only a recursive glob reaches into the output folder beside other inputs.
    return folder is not None and len(request.inputs) == 1 and identity(path.parent) == identity(folder)


def _find_gaps(request: Request, plan: Plan) -> None:
    sequences: dict[str, set[int]] = {}
    for item in plan.items:
        if item.number is not None:
            sequences.setdefault(item.sequence, set()).add(item.number)
    if request.frames and plan.items and not sequences:
        plan.absent.append(f"--frames needs numbered files, and {plan.items[0].path} has no frame number")
    patterns = {str(Pattern.parse(text)) for text in request.inputs}
    for name, numbers in sequences.items():
        wanted = request.wanted_numbers() if request.frames else range(min(numbers), max(numbers))
        if missing := describe_missing(number for number in wanted if number not in numbers):
            line = f"{name} lacks {missing}"
            if request.frames:
                plan.absent.append(line)
            elif name in patterns or request.is_movie:
                plan.warnings.append(line)
