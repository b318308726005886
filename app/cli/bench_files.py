"""The two sides of the benchmark's whole-file figure: our batch, and the least that any program would do."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from ...gpu import Denoiser, GrainlessError
from ..batch.loader import Loaded, Loader
from ..batch.outputs import Files
from ..batch.pipeline import Pipeline
from ..batch.plan import FrameTask, Request, make_plan
from ..denoising.recipe import Recipe
from ..images.formats.encoder import encode
from ..images.options import AUTOMATIC
from ..measure.bench.timing import render_of_size

_CHANNELS = ("R", "G", "B", "A", "albedo.R", "albedo.G", "albedo.B", "normal.X", "normal.Y", "normal.Z")


class _Quiet:
    def loaded(self, task: FrameTask, loaded: Loaded) -> None: ...
    def notice(self, text: str) -> None: ...
    def remark(self, task: FrameTask, text: str, *, is_warning: bool = False) -> None: ...
    def written(self, task: FrameTask, model: str, brightness: float) -> None: ...
    def left_alone(self, task: FrameTask, why: str) -> None: ...

    def failed(self, task: FrameTask, error: GrainlessError) -> None:
        raise error


def whole_files(
    denoiser: Denoiser, size: tuple[int, int], folder: Path
) -> tuple[Callable[[], None], Callable[[], None]]:
    """Each denoises one file of half floats, with ZIP compression, into another."""
    color, albedo, normal = render_of_size(*size)
    source, output = folder / "noisy.exr", folder / "clean.exr"
    spec = oiio.ImageSpec(*size, len(_CHANNELS), "half")
    spec.channelnames = _CHANNELS
    encode(source, "openexr", [(spec, np.dstack([color, np.ones_like(color[..., 0]), albedo, normal]))])
    tasks = make_plan(Request([str(source)], str(output), AUTOMATIC)).tasks
    pipeline = Pipeline(Loader(AUTOMATIC, Recipe()), Recipe(), denoiser, Files(), _Quiet())

    def plain() -> None:
        pixels = np.asarray(oiio.ImageBuf(str(source)).get_pixels(oiio.FLOAT))
        pixels[..., :3] = denoiser(pixels[..., :3], pixels[..., 4:7], pixels[..., 7:])
        encode(folder / "plain.exr", "openexr", [(spec, pixels)])

    return lambda: pipeline.run(tasks), plain
