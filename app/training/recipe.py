"""From a seed to a TZA file: scenes, renders, targets, training, export. Every stage resumes where it stopped."""

import importlib.util
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ...weights.errors import GrainlessError
from ...weights.tza import write_tza
from .batches import Examples
from .dataset import Renderer, render_scenes
from .schedule import total_steps
from .tracer_scenes import TracerScenes

_CHECKPOINT_STEPS = 500


@dataclass(frozen=True)
class Recipe:
    """The defaults made weights/realtime.tza."""

    seed: int = 0
    tracer_scenes: int = 400
    mitsuba_scenes: int = 120
    steps: int = 42000

    @property
    def checkpoint_name(self) -> str:
        return f"checkpoint-{self.seed}-{self.tracer_scenes}-{self.mitsuba_scenes}-{self.steps}.pt"


def _require(*modules: str) -> None:
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise GrainlessError(f"training needs {', '.join(missing)}: install the `train` extra, grainless[train]")


def _rendered(folder: Path, name: str, render: Renderer, seed: int, count: int) -> list[Path]:
    return list(tqdm(render_scenes(folder, name, render, seed, count), name, count, unit="scene", disable=None))


def make_scenes(recipe: Recipe, folder: Path) -> list[Path]:
    with closing(TracerScenes()) as tracer:
        paths = _rendered(folder, "tracer", tracer.render_passes, recipe.seed, recipe.tracer_scenes)
    if recipe.mitsuba_scenes:
        from .mitsuba_scenes import render_passes

        paths += _rendered(folder, "mitsuba", render_passes, recipe.seed, recipe.mitsuba_scenes)
    return paths


def train(recipe: Recipe, work_folder: Path, output: Path) -> None:
    """`output` is written only at the end; a usable model so far lies beside the checkpoint."""
    _require("torch", "mitsuba_oidn", *["mitsuba"] * bool(recipe.mitsuba_scenes))
    if output.is_dir() or not output.parent.is_dir():
        raise GrainlessError(f"cannot write {output}: name a file in a folder that exists")
    examples = Examples(make_scenes(recipe, work_folder / "scenes"), recipe.seed)
    from .trainer import Trainer

    trainer = Trainer(examples, recipe.seed, recipe.steps)
    checkpoint = work_folder / recipe.checkpoint_name
    if checkpoint.exists():
        trainer.load(checkpoint)
    steps = total_steps(recipe.steps)
    with tqdm(desc="training", total=steps, initial=trainer.step, unit="step", disable=None) as progress:
        while trainer.step < steps:
            progress.set_postfix(loss=f"{trainer.advance():.4f}", refresh=False)
            progress.update()
            if trainer.step % _CHECKPOINT_STEPS == 0 or trainer.step == steps:
                trainer.save(checkpoint)
                write_tza(checkpoint.with_suffix(".tza"), trainer.tensors())
    write_tza(output, trainer.tensors())
