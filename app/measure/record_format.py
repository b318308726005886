"""The names in a frame-time record: RUN.csv, RUN.extra.tsv and RUN.json.

Programs take every column of RUN.csv after `COLUMNS` for a layer's time, so all other columns go in RUN.extra.tsv.
"""

from pathlib import Path

from ...weights.errors import GrainlessError

FORMAT = 1
STAGES = ("frame", "source", "upload", "denoise", "display")
COLUMNS = ("frame", "time_s", "width", "height", *(f"{stage}_ms" for stage in STAGES))
COUNTS = ("window", "source", "denoised", "dropped")
# The blend with earlier frames follows the last layer, and is stored as if it were one more.
TEMPORAL = "temporal"

GL_STAGES = ("source_gl", "upload_gl", "display_gl")
EXTRA_STAGES = (*GL_STAGES, "latency")
MEMORIES = ("host", "card")
EXTRA_COLUMNS = (
    "frame",
    "time_s",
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
    """Not a .csv, so that `*.csv` still names records only."""
    return path.with_suffix(".extra.tsv")


def text_to_cell(text: str) -> str:
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def cell_to_text(cell: str) -> str:
    return cell.removeprefix("'")
