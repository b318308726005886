"""`grainless bench`."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...gpu.choices import QUALITIES
from ...weights.errors import WeightsUnavailableError
from .options import SIZE, backend_option, threads_option, weights_option
from .table import print_table

if TYPE_CHECKING:
    from ..measure.bench.timing import Case, Times
    from .bench_overheads import Overhead

_DEFAULT_SIZES = ((1280, 720), (1920, 1080))
_DEFAULT_ROUNDS = {"cuda": 100, "vulkan": 5, "cpu": 5}


def _spread(times: "Times") -> str:
    digits = 2 if times.median_ms < 10 else 1
    return f"{times.median_ms:.{digits}f} ({times.min_ms:.{digits}f} to {times.max_ms:.{digits}f})"


def _summary_rows(cases: list["Case"]) -> Iterator[list[str]]:
    yield ["quality", "size", "grainless ms", "OIDN ms", "ratio", "largest error", "PSNR dB", "floor ms", "x floor"]
    for case in cases:
        row = [case.quality, f"{case.width}x{case.height}", _spread(case.times)]
        if oidn := case.oidn:
            psnr = "same" if oidn.psnr_db is None else f"{oidn.psnr_db:.1f}"
            row += [_spread(oidn.times), f"{oidn.ratio:.2f}x", f"{oidn.max_relative_error:.1e}", psnr]
        else:
            row += ["-"] * 4
        floor_ms = case.floor.floor_ms if case.floor else None
        yield row + ([f"{floor_ms:.2f}", f"{case.times.median_ms / floor_ms:.1f}"] if floor_ms else ["-", "-"])


def _print_cases(cases: list["Case"]) -> None:
    for case in cases:
        if case.layers_ms:
            rest_ms = max(case.times.median_ms - sum(case.layers_ms.values()), 0)
            ran = case.cuda["layers"] if case.cuda else {}
            whose = {name: " (own)" if layer["form"] == "own" else " (cuDNN)" for name, layer in ran.items()}
            rows = [
                *((name + whose.get(name, ""), ms) for name, ms in case.layers_ms.items()),
                ("the other networks, and the rest" if case.quality == "best" else "exposure, input, output", rest_ms),
            ]
            click.echo(f"\n{case.quality} ({case.model}) at {case.width}x{case.height}")
            print_table([[f"  {name}", f"{ms:.3f} ms", f"{ms / case.times.median_ms:.0%}"] for name, ms in rows], "<>>")
    click.echo("\nWhole call: median (fastest to slowest). The ratio is OIDN's time over ours.")
    print_table(list(_summary_rows(cases)), "<<>>>>>>>")
    for quality, beside in ("realtime", "fast, another model"), ("best", "best, high with prefiltered guides"):
        if any(case.oidn and case.quality == quality for case in cases):
            click.echo(f"{quality} is set beside OIDN's {beside}, so their outputs differ.")
    for note in dict.fromkeys(note for case in cases for note in case.notes):
        click.echo(note)


def _print_overheads(around: list["Overhead"]) -> None:
    rows = [
        [each.name, each.quality, f"{each.width}x{each.height}", f"{each.ms:.1f}", f"{each.ratio:.2f}x", each.beside]
        for each in around
    ]
    if rows:
        click.echo()
        print_table([["around the denoiser", "quality", "size", "ms", "ratio", "to"], *rows], "<<<>><")


@click.command("bench")
@click.option("--size", "sizes", type=SIZE, multiple=True, help="May be repeated. Default: 1280x720 and 1920x1080.")
@click.option(
    "--quality", "qualities", type=click.Choice(QUALITIES), multiple=True, help="May be repeated. Default: all."
)
@backend_option
@weights_option
@threads_option
@click.option("--rounds", type=click.IntRange(min=1), help="Timed calls for each case. Default: 5, or 100 on CUDA.")
@click.option(
    "--overheads/--no-overheads",
    "with_overheads",
    default=True,
    help="Also time the work around realtime and balanced: temporal blends, Viewer.show and whole files.",
)
@click.option("--meshes", is_flag=True, help="Time the path tracer on meshes instead, beside Mitsuba if installed.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    sizes: tuple[tuple[int, int], ...],
    qualities: tuple[str, ...],
    backend: str,
    weights: Path | None,
    threads: int | None,
    rounds: int | None,
    with_overheads: bool,
    meshes: bool,
    as_json: bool,
) -> None:
    """Time the denoiser, beside OIDN where that is installed."""
    if meshes:
        from .bench_meshes import bench_meshes

        if len(sizes) > 1:
            raise click.UsageError("--meshes takes one --size")
        bench_meshes(next(iter(sizes), None), rounds, as_json=as_json)
        return
    from ...gpu import Denoiser
    from ..measure.bench.timing import run_case
    from .bench_overheads import overheads

    with Denoiser(quality="realtime", backend=backend, threads=threads) as denoiser:
        backend, device, peaks = denoiser.backend, denoiser.device_name, denoiser.engine.measure_peaks()
        notices = list(denoiser.notices)
    if not as_json:
        click.echo(f"{backend}: {device}")
        if peaks:
            click.echo(
                f"measured peaks: {peaks.multiply_adds_per_s / 5e8:,.0f} GFLOP/s, {peaks.bytes_per_s / 1e9:,.1f} GB/s"
            )

    cases = []
    around: list[Overhead] = []
    # One file of weights is one model, whatever the quality is called.
    for quality in qualities or (("balanced",) if weights and weights.is_file() else QUALITIES):
        with Denoiser(quality=quality, backend=backend, weights=weights, threads=threads) as denoiser:
            try:
                cases += [
                    run_case(denoiser, size, rounds or _DEFAULT_ROUNDS[backend], peaks)
                    for size in sizes or _DEFAULT_SIZES
                ]
                for size in (sizes or _DEFAULT_SIZES) if with_overheads and quality in ("realtime", "balanced") else ():
                    around += overheads(denoiser, size, rounds or _DEFAULT_ROUNDS["cpu"], threads)
            except WeightsUnavailableError as error:
                if qualities:
                    raise
                notices.append(f"{quality} is left out: {error}")
            notices += denoiser.notices
    for notice in dict.fromkeys(notices):
        logging.getLogger(__name__).warning(notice)
    if as_json:
        report = {"backend": backend, "device": device, "peaks": peaks._asdict() if peaks else None}
        results = {"cases": list(map(asdict, cases)), "overheads": list(map(asdict, around))}
        click.echo(json.dumps(report | results, indent=2))
    else:
        _print_cases(cases)
        _print_overheads(around)
