"""From a seed to a TZA file: scenes, renders, targets, training, export. Every stage resumes where it stopped."""

import hashlib
import importlib.util
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ...weights.errors import GrainlessError
from ...weights.tza import Tensors, encode_tza
from ..images.formats.labels import OTHER
from ..images.formats.overwriting import Guard
from .batches import Examples
from .cycles import CyclesScenes
from .dataset import PlanOf, Renderer, render_scenes
from .parameters import initial_matrices, trained_matrices
from .passes import long_plan, plan_of_scene, shallow_plan
from .schedule import Schedule
from .tracer_scenes import TracerScenes


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    tracer_scenes: int = 400
    mitsuba_scenes: int = 120
    steps: int = 42000
    cycles_scenes: int = 0
    bpy_python: Path | None = None
    start: Path | None = None  # a trained model to go on from

    def checkpoint_name(self) -> str:
        parts: list[object] = [self.seed, self.tracer_scenes, self.mitsuba_scenes, self.steps]
        if self.cycles_scenes:
            parts.append(self.cycles_scenes)
        if self.start:
            parts.append(hashlib.sha256(self.start.read_bytes()).hexdigest()[:8])
        return f"checkpoint-{'-'.join(map(str, parts))}.pt"


def _require(*modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise GrainlessError(f"training needs {', '.join(missing)}: install the `train` extra, grainless[train]")


def make_scenes(config: TrainingConfig, folder: Path) -> list[Path]:
    paths: list[Path] = []

    def add(name: str, render: Renderer, count: int, plan_of: PlanOf = plan_of_scene) -> None:
        scenes = render_scenes(folder, name, render, config.seed, count, plan_of)
        paths.extend(tqdm(scenes, name, count, unit="scene", disable=None))

    if config.bpy_python:
        with closing(CyclesScenes(config.bpy_python)) as cycles:
            add("cycles", cycles.render_passes, config.cycles_scenes, shallow_plan)
    with closing(TracerScenes()) as tracer:
        add("tracer", tracer.render_passes, config.tracer_scenes, long_plan)
    if config.mitsuba_scenes:
        from .mitsuba_scenes import render_passes

        add("mitsuba", render_passes, config.mitsuba_scenes)
    return paths


def train(config: TrainingConfig, work_folder: Path, output: Path, *, overwrite: bool = False) -> None:
    """`output` is written only at the end; a usable model so far lies beside the checkpoint."""
    guard = Guard(filter(None, [config.start]), overwrite=overwrite)
    guard.check(output)
    _require("torch", *["mitsuba"] * bool(config.mitsuba_scenes))
    if output.is_dir() or not output.parent.is_dir():
        raise GrainlessError(f"cannot write {output}: name a file in a folder that exists")
    initial = trained_matrices(config.start, config.seed) if config.start else initial_matrices(config.seed)
    examples = Examples(make_scenes(config, work_folder / "scenes"), config.seed)
    from .trainer import Denoising, Trainer

    trainer = Trainer(Denoising(examples), initial, Schedule(config.steps, continues=config.start is not None))
    write_model(output, trainer.finish(work_folder / config.checkpoint_name()), guard)


def write_model(path: Path, tensors: Tensors, guard: Guard) -> None:
    """The labels follow the archive's table, where no reader looks."""
    with guard.writing(path) as temporary:
        temporary.write_bytes(encode_tza(tensors) + OTHER.as_text().encode())
