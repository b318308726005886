"""`grainless compare`: PSNR and FLIP of an image against a reference."""

import json
from pathlib import Path

import click
import numpy as np

from ..images.reader import read_picture
from ..measure.metrics import compare_frames
from .options import warn


@click.command("compare")
@click.argument("image", type=click.Path(path_type=Path))
@click.argument("reference", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(image: Path, reference: Path, as_json: bool) -> None:
    """Measure PSNR and FLIP against a reference.

    Both are taken after clamping to [0, 1] and sRGB encoding.
    """
    pictures = read_picture(image), read_picture(reference)
    result = compare_frames(*pictures, hdr_flip=False)
    height, width = result.height, result.width
    for picture in pictures:
        if broken := np.count_nonzero(~np.isfinite(picture.color).all(axis=2)):
            warn(f"{picture.name} has NaN or Inf in {broken} of its pixels; NaN counts as 0, and Inf is clamped")
    if any((picture.width, picture.height) != (width, height) for picture in pictures):
        warn(f"the data windows differ, so only the {width}x{height} pixels that both hold are compared")
    if as_json:
        layers = {
            key: picture.origins.get("color")
            for key, picture in zip(("layer", "reference_layer"), pictures, strict=True)
        }
        click.echo(json.dumps({"psnr": result.psnr, "flip": result.flip, "width": width, "height": height, **layers}))
    else:
        click.echo("PSNR  identical" if result.psnr is None else f"PSNR  {result.psnr:.2f} dB")
        click.echo(f"FLIP  {result.flip:.4f}")
