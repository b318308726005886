"""grainless train"""

from pathlib import Path
from typing import Any

import click

from ..training.run import TrainingConfig, train
from .options import overwrite_option

_COUNT, _POSITIVE = click.IntRange(min=0), click.IntRange(min=1)
_DEFAULT = TrainingConfig()
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("train", context_settings={"show_default": True})
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="FILE.tza", help="The model.")
@click.option("--seed", type=_COUNT, default=_DEFAULT.seed, help="Decides the scenes, the noise and the first weights.")
@click.option("--steps", type=_POSITIVE, default=_DEFAULT.steps, help="Optimiser steps; smoothing adds a tenth.")
@click.option("--tracer-scenes", type=_POSITIVE, default=_DEFAULT.tracer_scenes, help="Scenes for our path tracer.")
@click.option("--mitsuba-scenes", type=_COUNT, default=_DEFAULT.mitsuba_scenes, help="Scenes for Mitsuba.")
@click.option("--cycles-scenes", type=_COUNT, default=_DEFAULT.cycles_scenes, help="Scenes for Blender's Cycles.")
@click.option("--bpy-python", type=_FILE, metavar="PYTHON", help="A Python with bpy 5.0, for --cycles-scenes.")
@click.option("--start", type=_FILE, metavar="FILE.tza", help="Go on from this model, not from random weights.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keeps renders (2.7 MB a scene) and checkpoints.  [default: FILE.work]",
)
@overwrite_option
def command(output: Path, work: Path | None, overwrite: bool, **settings: Any) -> None:
    """Train a model like the built-in one. Needs the `train` extra.

    Run the same command again to resume.
    """
    config = TrainingConfig(**settings)
    if bool(config.cycles_scenes) != bool(config.bpy_python):
        raise click.UsageError("--cycles-scenes and --bpy-python go together")
    train(config, work or output.parent / f"{output.stem}.work", output, overwrite=overwrite)
    click.echo(f"wrote {output}")
