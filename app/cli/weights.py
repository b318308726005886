"""`grainless weights`: list, show, fetch and import."""

from pathlib import Path

import click

from ...weights.catalogue import BUILT_IN, CATALOGUE
from ...weights.importer import import_from_blender, import_weights
from ...weights.store import WeightStore, cache_folder, cached_path, is_damaged
from ...weights.tza import LAYOUT_OF_RANK, read_tza
from .table import print_table


@click.group("weights")
def command() -> None:
    """List, show, fetch or import the networks' weights."""


@command.command("list")
def list_models() -> None:
    """Every model, and where it is on this machine."""
    store = WeightStore()
    rows = [("model", "bytes", "where")]
    if BUILT_IN.is_file():
        rows.append((BUILT_IN.stem, f"{BUILT_IN.stat().st_size:,}", "built in"))
    for name, entry in CATALOGUE.items():
        absence = f"damaged: {cached_path(name)}" if is_damaged(name) else "not here"
        rows.append((name, f"{entry.size_bytes:,}", str(store.find(name) or absence)))
    print_table(rows, align="<><")


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
def show(file: Path) -> None:
    """Each tensor's name, dimensions, layout, type and bytes. FILE may also be a name from `list`."""
    name = str(file)
    if not file.exists() and name in (BUILT_IN.stem, *CATALOGUE):
        file = BUILT_IN if name == BUILT_IN.stem else WeightStore().fetch(name)
    tensors = read_tza(file)
    rows = [("tensor", "dimensions", "layout", "type", "bytes")]
    for name, tensor in tensors.items():
        dimensions = "x".join(map(str, tensor.shape))
        rows.append((name, dimensions, LAYOUT_OF_RANK[tensor.ndim], tensor.dtype.name, str(tensor.nbytes)))
    print_table(rows, align="<<<<>")
    parameters, size_bytes = sum(t.size for t in tensors.values()), sum(t.nbytes for t in tensors.values())
    click.echo(f"{len(tensors)} tensors, {parameters:,} parameters, {size_bytes:,} bytes")


@command.command()
@click.argument("names", nargs=-1, metavar="[MODEL]...")
def fetch(names: tuple[str, ...]) -> None:
    """Download the named models, or all that are missing."""
    store = WeightStore()
    for name in names or CATALOGUE:
        click.echo(store.fetch(name.removesuffix(".tza")))


@command.command("import")
@click.argument("path", required=False, type=click.Path(path_type=Path))
def import_models(path: Path | None) -> None:
    """Take Intel's models from Blender, or from PATH: a .tza file, an OIDN library, or a folder that holds one."""
    found = {path: import_weights(path)} if path else import_from_blender()
    names, places = {name for each in found.values() for name in each}, " or ".join(map(str, found))
    if path is None:
        click.echo("\n".join(f"found Blender in {folder}" for folder in found))
    click.echo(f"{len(names)} of {len(CATALOGUE)} models imported into {cache_folder() / 'weights'}")
    if missing := [name for name in CATALOGUE if name not in names]:
        click.echo(f"not in {places}: {', '.join(missing)}")
