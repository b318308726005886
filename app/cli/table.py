"""Plain-text tables for the commands."""

from collections.abc import Sequence

import click

from ..terminal import one_line


def print_table(rows: Sequence[Sequence[str]], align: str) -> None:
    """`align` has a `<` or `>` for each column."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(align))]
    for row in cells:
        padded = (f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True))
        click.echo("  ".join(padded).rstrip())
