"""`grainless inspect`: what a file holds, what would be used, and what is wrong with it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ..images.aovs.passes import kind_of
from ..images.diagnosis.checks import mean_brightness
from ..images.formats.image_file import ImageFile
from ..images.options import ReadOptions
from ..images.reader import read_frame
from ..terminal import one_line
from .read_options import read_options
from .table import print_table

_ROLES = ("color", "albedo", "normal", "alpha")


@click.command("inspect")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@read_options
def command(path: Path, as_json: bool, options: ReadOptions) -> None:
    """List a file's layers, the roles chosen for them, and any warnings."""
    report = _report(path, options)
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    click.echo(one_line(f"{path}: {report['width']}x{report['height']} {report['format']}, {report['transfer']}"))
    facts = [(role, report[role] or "none") for role in _ROLES]
    facts.append(("brightness", f"{report['mean_brightness']:.4g}"))
    if report["data_window"] != report["display_window"]:
        for window in ("data", "display"):
            facts.append((f"{window} window", "{width}x{height} at {x}, {y}".format(**report[f"{window}_window"])))
    if report["denoised_with"]:
        facts.append(("denoised with", report["denoised_with"]))
    print_table(facts, "<<")
    click.echo()
    rows = [
        (name, layer["kind"], " ".join(layer["channels"]), layer["type"], str(layer["part"]), layer["compression"])
        for name, layer in report["layer_details"].items()
    ]
    print_table([("layer", "taken for", "channels", "type", "part", "compression"), *rows], "<<<<><")
    remarks = [f"warning: {text}" for text in report["warnings"]] + [f"note: {text}" for text in report["notices"]]
    if remarks:
        click.echo("\n" + "\n".join(map(one_line, remarks)))


def _report(path: Path, options: ReadOptions) -> dict[str, Any]:
    frame = read_frame(path, options)
    with ImageFile(path) as image:
        details: dict[str, dict[str, Any]] = {}
        for layer in image.layers:
            spec, names = image.specs[layer.part], image.parts[layer.part].channels
            channels = [*layer.channels, *([] if layer.alpha is None else [layer.alpha])]
            details[layer.name] = {
                "kind": kind_of(image.layers, layer),
                "channels": [names[index].rpartition(".")[2] for index in channels],
                "type": str(spec.channelformat(channels[0])),
                "part": layer.part,
                "compression": spec.get_string_attribute("compression"),
            }
        part = image.parts[details[frame.origin.roles["color"]]["part"]]
        return {
            "file": str(path),
            "format": {"openexr": "EXR", "pnm": "PFM"}.get(image.format, image.format.upper()),
            "width": frame.width,
            "height": frame.height,
            "data_window": asdict(part.data_window),
            "display_window": asdict(part.display_window),
            "curve": frame.encoding.curve.name if frame.encoding.curve else None,
            "pixel_aspect": frame.geometry.pixel_aspect,
            "transfer": "hdr" if frame.encoding.hdr else "srgb" if frame.encoding.srgb else "linear",
            **{role: frame.origin.roles.get(role) for role in _ROLES},
            "mean_brightness": mean_brightness(frame),
            "denoised_with": frame.origin.denoised_with,
            "layers": list(frame.origin.layers),
            "layer_details": details,
            "warnings": list(frame.diagnosis.warnings),
            "notices": [notice.text for notice in frame.diagnosis.notices],
        }
