"""The names in a frame-time record, which is RUN.csv and RUN.json.

The CSV holds `COLUMNS`, each layer's time, `EXTRA_COLUMNS`, and each layer's kernel. Format 1 ended after the layers'
times, and may have the rest in RUN.extra.tsv.
"""

from pathlib import Path

from ....weights.errors import GrainlessError

FORMAT = 2
STAGES = ("frame", "source", "upload", "denoise", "display")
COLUMNS = ("frame", "time_s", "width", "height", *(f"{stage}_ms" for stage in STAGES))
COUNTS = ("window", "source", "denoised", "dropped")
# The blend with earlier frames follows the last layer, and is stored as if it were one more.
TEMPORAL = "temporal"
LAYER_PREFIX = "layer "

GL_STAGES = ("source_gl", "upload_gl", "display_gl")
EXTRA_STAGES = (*GL_STAGES, "latency")
MEMORIES = ("host", "card")
EXTRA_COLUMNS = (
    *(f"{stage}_ms" for stage in EXTRA_STAGES),
    *(f"{place}_memory_mb" for place in MEMORIES),
    "warm_up",
    "marker",
    *(f"{stage}_start_s" for stage in STAGES[1:]),
)

# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


class RecordError(GrainlessError):
    """A record cannot be written or read."""


def details_path(path: Path) -> Path:
    return path.with_suffix(".json")


def extra_path(path: Path) -> Path:
    """Format 1's side file."""
    return path.with_suffix(".extra.tsv")


def files_of(path: Path) -> tuple[Path, ...]:
    return path, details_path(path), extra_path(path)


def layer_column(layer: str) -> str:
    """A layer may be named like a stage."""
    name = f"{layer}_ms"
    return LAYER_PREFIX + name if name.casefold() in (*COLUMNS, *EXTRA_COLUMNS) else name


def text_to_cell(text: str) -> str:
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def cell_to_text(cell: str) -> str:
    return cell.removeprefix("'")
