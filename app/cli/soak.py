"""grainless soak"""

import json
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from ...gpu.choices import BACKENDS, QUALITIES
from ...weights.errors import GrainlessError


def _usable(backends: tuple[str, ...], qualities: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """What was named, or else all that this machine can run without a download."""
    import numpy as np

    from ...gpu import Denoiser

    def works(backend: str, quality: str) -> bool:
        pixel = np.zeros((1, 1, 3), np.float32)
        try:
            with Denoiser(backend=backend, quality=quality, download=False) as denoiser:
                denoiser(pixel)
                denoiser(pixel, pixel, pixel)
        except GrainlessError:
            return False
        return True

    found = list(qualities) or [quality for quality in QUALITIES if works("cpu", quality)] or [QUALITIES[0]]
    return list(backends) or ["auto", "cpu"], found


@click.command("soak", hidden=True)
@click.option("--frames", type=click.IntRange(min=1), default=5000, show_default=True, help="Denoised frames to run.")
@click.option("--every", type=click.IntRange(min=1), default=8, show_default=True, help="Mean frames between switches.")
@click.option("--backend", "backends", type=click.Choice(BACKENDS), multiple=True, help="Default: auto and cpu.")
@click.option(
    "--quality", "qualities", type=click.Choice(QUALITIES), multiple=True, help="Default: all on this machine."
)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--headless", is_flag=True, help="Run through EGL even where there is a display.")
@click.option("--json", "as_json", is_flag=True, help="Print the checkpoints as JSON.")
def command(
    frames: int,
    every: int,
    backends: tuple[str, ...],
    qualities: tuple[str, ...],
    seed: int,
    headless: bool,
    as_json: bool,
) -> None:
    """Switch the viewer's source, size, backend and quality at random, and fail if memory or GL objects grow."""
    from ..gl.surface import NoDisplayError
    from ..viewer.launch import open_surface
    from ..viewer.options import ViewOptions

    backend_list, quality_list = _usable(backends, qualities)
    try:
        surface = open_surface(ViewOptions(headless=headless))
    except NoDisplayError:
        surface = open_surface(ViewOptions(headless=True))
    with closing(surface), tempfile.TemporaryDirectory() as folder:
        from ..viewer.loop import Loop
        from ..viewer.soak import RENDER_SIZES, Soak, growth

        options = ViewOptions(
            size=RENDER_SIZES[0], frames=frames, listen="0", backend=backend_list[0], quality=quality_list[0]
        )
        checkpoints = []
        with closing(Loop(surface, options)) as loop:
            for point in Soak(loop, Path(folder), backend_list, quality_list, seed).run(frames, every):
                checkpoints.append(point)
                if not as_json:
                    objects = ", ".join(f"{count} {kind}" for kind, count in point.gl_objects.items())
                    used = f"{point.memory_mb:4.0f} MB, {point.threads} threads"
                    click.echo(f"{point.frames:6} frames, {point.switches:4} switches: {used}, {objects}")
    grown = growth(checkpoints)
    if as_json:
        click.echo(json.dumps({"checkpoints": [asdict(point) for point in checkpoints], "growth": grown}, indent=2))
    if grown:
        raise GrainlessError(f"the soak found growth: {'; '.join(grown)}")
    if not as_json:
        click.echo("Memory, threads and GL objects stayed flat.")
