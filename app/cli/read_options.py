"""The flags that override what the reader would choose."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ..images.options import TRANSFERS, WRAPS, ReadOptions


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes the flags to the command as one `options`."""

    @click.option("--color", metavar="LAYER", help="The noisy layer, or a view layer's name.")
    @click.option("--albedo", metavar="LAYER|FILE|none", help="The albedo guide. Default: found by name.")
    @click.option("--normal", metavar="LAYER|FILE|none", help="The normal guide. Default: found by name.")
    @click.option(
        "--transfer", type=click.Choice(TRANSFERS), help="How the colour is encoded. Default: as the file says."
    )
    @click.option(
        "--wrap", type=click.Choice(WRAPS), help="How the picture repeats: x for a panorama. Default: as the file says."
    )
    @functools.wraps(command)
    def with_options(
        color: str | None, albedo: str | None, normal: str | None, transfer: str | None, wrap: str | None, **rest: Any
    ) -> Any:
        return command(options=ReadOptions(color, albedo, normal, transfer, wrap=wrap), **rest)

    return with_options
