"""grainless train"""

from pathlib import Path

import click

from ..training.recipe import Recipe, train

_COUNT, _POSITIVE = click.IntRange(min=0), click.IntRange(min=1)


@click.command("train", context_settings={"show_default": True})
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="FILE.tza", help="The model.")
@click.option("--seed", type=_COUNT, default=Recipe.seed, help="Decides the scenes, the noise and the first weights.")
@click.option("--steps", type=_POSITIVE, default=Recipe.steps, help="Optimiser steps; smoothing adds a tenth.")
@click.option("--tracer-scenes", type=_POSITIVE, default=Recipe.tracer_scenes, help="Scenes for our path tracer.")
@click.option("--mitsuba-scenes", type=_COUNT, default=Recipe.mitsuba_scenes, help="Scenes for Mitsuba.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Keeps renders (2.7 MB a scene) and checkpoints.  [default: FILE.work]",
)
def command(output: Path, seed: int, steps: int, tracer_scenes: int, mitsuba_scenes: int, work: Path | None) -> None:
    """Train the built-in model from scratch. Needs the `train` extra.

    Run the same command again to resume.
    """
    recipe = Recipe(seed, tracer_scenes, mitsuba_scenes, steps)
    train(recipe, work or output.parent / f"{output.stem}.work", output)
    click.echo(f"wrote {output}")
