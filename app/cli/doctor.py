"""`grainless doctor`."""

import json
import platform
from dataclasses import asdict

import click

from ...weights.errors import GrainlessError
from .table import print_table


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Check GL, CUDA, the engines and the weights. Fails only if this machine cannot denoise."""
    from ...gpu.cuda.probe import describe
    from ..measure import doctor

    gl, interop = doctor.check_gl()
    cuda = {name: doctor.Finding(found is not None, found or "not found") for name, found in describe().items()}
    engines = {backend: doctor.check_engine(backend) for backend in ("cuda", "vulkan", "cpu")}
    auto, kernel = doctor.check_auto(), doctor.check_c_kernel()
    weights = {"built_in": doctor.check_built_in_model(), "intel": doctor.check_intel_weights()}
    system = f"Python {platform.python_version()} on {platform.platform()}"

    if as_json:
        report = {"system": system, "gl": gl, **cuda, "interop": interop, "c_kernel": kernel}
        click.echo(
            json.dumps(report | {"engines": engines, "auto": auto, "weights": weights}, indent=2, default=asdict)
        )
    else:
        findings = {
            "OpenGL": gl,
            "NVIDIA GPU": cuda["card"],
            "NVIDIA driver": cuda["driver"],
            "CuPy": cuda["cupy"],
            "cuDNN": cuda["cudnn"],
            "CUDA-GL interop": interop,
            "C kernel": kernel,
            **{f"{backend} engine": finding for backend, finding in engines.items()},
            "auto picks": auto,
            "built-in model": weights["built_in"],
            "Intel's weights": weights["intel"],
        }
        click.echo(system)
        print_table([[name, "ok" if one.ok else "no", one.detail] for name, one in findings.items()], "<<<")
    if not any(engine.ok for engine in engines.values()):
        raise GrainlessError("no engine works on this machine")
