"""`grainless bench --meshes`."""

import json
from dataclasses import asdict

import click

from ..measure.bench.meshes import TRIANGLES, run_mesh_cases
from .table import print_table

_SIZE, _ROUNDS = (320, 180), 7


def bench_meshes(size: tuple[int, int] | None, rounds: int | None, *, as_json: bool) -> None:
    width, height = size = size or _SIZE
    device, cases = run_mesh_cases(TRIANGLES, size, rounds or _ROUNDS)
    if as_json:
        report = {"device": device, "width": width, "height": height, "meshes": list(map(asdict, cases))}
        click.echo(json.dumps(report, indent=2))
        return
    rows = [
        [
            f"{case.triangles:,}",
            f"{case.load_cpu_s:.2f}",
            f"{case.first_frame_cpu_s:.2f}",
            f"{case.peak_mb:,.0f}",
            f"{case.frame_ms:.1f}",
            f"{case.ratio_to_first:.2f}",
            "-" if case.ratio_to_mitsuba is None else f"{case.ratio_to_mitsuba:.2f}",
        ]
        for case in cases
    ]
    click.echo(f"{device}\nA frame is {width}x{height}, at one sample. Mitsuba's is scalar_rgb, compared in CPU time.")
    titles = ["triangles", "load CPU s", "shaders CPU s", "peak MB", "frame ms", "x the first", "x Mitsuba"]
    print_table([titles, *rows], ">" * len(titles))
