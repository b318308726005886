"""grainless view"""

from pathlib import Path
from typing import Any

import click

from ..images.options import ReadOptions
from ..state.view import Layout
from ..tracer.catalogue import SCENE_SUFFIXES, is_scene_file, scene_names
from ..viewer.options import ViewOptions
from .options import SIZE, denoiser_options, overwrite_option, prefilter_option
from .read_options import read_options

_SCENES = ", ".join(scene_names())
_FILE = click.Path(dir_okay=False, path_type=Path)


def _png_name(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() != ".png":
        raise click.BadParameter("give a name that ends in .png")
    return path


def _port(_context: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None:
        from ..sources.tev.address import parse_address

        try:
            parse_address(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return text


def _scene(_context: click.Context, _parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None and not is_scene_file(name) and name not in scene_names():
        raise click.BadParameter(
            f"{name!r} is not one of {_SCENES}, or a file that ends in {', '.join(SCENE_SUFFIXES)}"
        )
    return name


@click.command("view")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--scene",
    metavar="NAME|FILE",
    callback=_scene,
    help=f"The path tracer's scene: {_SCENES}, or your own glTF, GLB, OBJ, PLY or TOML.",
)
@click.option("--sky", type=_FILE, metavar="FILE", help="Light the scene with a panorama, in .hdr or .exr.")
@click.option("--size", type=SIZE, metavar="WxH", help="Fix the path tracer's size.  [default: fills the window]")
@click.option("--samples", type=click.IntRange(1, 4096), metavar="N", help="The tracer's samples a pixel, each frame.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), metavar="N", help="The tracer's noise. Runs then repeat.")
@click.option("--camera-path", metavar="orbit|FILE", help="Move the camera a step for each frame.")
@click.option("--window", type=SIZE, metavar="WxH", help="The window's size.  [default: the last]")
@click.option("--layout", type=click.Choice([layout.value for layout in Layout]), help="[default: the last, or split]")
@click.option("--against", type=click.Path(readable=False, path_type=Path), help="An image or sequence for side B.")
@click.option("--reference", type=_FILE, help="A clean render to measure PSNR and FLIP against.")
@click.option(
    "--listen", metavar="[HOST:]PORT", callback=_port, help="Take frames over tev's protocol (tev uses 14158)."
)
@click.option("--headless", is_flag=True, help="Run through EGL, with no display. Linux only.")
@click.option("--frames", type=click.IntRange(min=1), metavar="N", help="Exit after N denoised frames.")
@click.option("--screenshot", type=_FILE, metavar="FILE.png", callback=_png_name, help="Save the last frame shown.")
@click.option("--record", type=_FILE, metavar="FILE.csv", help="Write a row of timings for each denoised frame.")
@click.option("--save-frames", type=_FILE, metavar="F.####.exr", help="Write every denoised frame, numbered from 1.")
@click.option("--export", type=_FILE, metavar="FILE", help="Save the layout as a movie (.mp4) or a picture.")
@overwrite_option
@click.option("--vsync/--no-vsync", default=True, help="Wait for the screen.  [default: on]")
@click.option("--cache", "cache_gb", type=click.FloatRange(0, 1e6), metavar="GB", help="Memory for cached frames.")
@read_options
@click.option("--view", metavar="NAME", help="sRGB, or an OpenColorIO view such as ACES or AgX.")
@click.option("--ui-scale", type=click.FloatRange(0.5, 4), metavar="X", help="Text size.  [default: the monitor's]")
@denoiser_options
@prefilter_option
@click.option("--temporal/--no-temporal", default=None, help="Steady the picture.  [default: if live, with motion]")
def command(layout: str | None, options: ReadOptions, **others: Any) -> None:
    """Show noisy beside denoised: images, folders of frames, a renderer's stream, or a path-traced 3D scene."""
    from ..viewer.launch import launch

    launch(
        ViewOptions(layout=Layout(layout) if layout else None, remembers=True, reading=options, **others), click.echo
    )
