"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ...gpu.choices import BACKENDS, QUALITIES

LARGEST_SIDE_PX = 16384

_Command = TypeVar("_Command", bound=Callable[..., Any])


class _Size(click.ParamType):  # type: ignore[type-arg]
    name = "WxH"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, int]:
        if isinstance(value, tuple):
            return value
        match = re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", value)
        if not match or not all(1 <= int(side) <= LARGEST_SIDE_PX for side in match.groups()):
            self.fail(f"{value!r} is not a size such as 1280x720, with sides from 1 to {LARGEST_SIDE_PX}", param, ctx)
        return int(match[1]), int(match[2])


SIZE = _Size()

backend_option = click.option(
    "--backend", type=click.Choice(BACKENDS), default="auto", show_default=True, help="Where the network runs."
)
weights_option = click.option(
    "--weights", type=click.Path(path_type=Path), metavar="FILE|FOLDER", help="A .tza file, or a folder of Intel's."
)
_quality_option = click.option(
    "--quality",
    type=click.Choice(QUALITIES),
    help="Default: best for files. A live source gets balanced, or realtime on a CPU.",
)
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="CPU threads. Default: every core that is allowed."
)
prefilter_option = click.option(
    "--prefilter", is_flag=True, help="Denoise the guides first, as high and best do anyway."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Let an output replace an input, or a file that grainless did not write."
)


def denoiser_options(command: _Command) -> _Command:
    return backend_option(_quality_option(weights_option(threads_option(command))))
