"""Where other packages keep their files."""

import importlib.util
from pathlib import Path


def package_folder(package: str) -> Path | None:
    """Found without importing it."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    return next(map(Path, spec.submodule_search_locations or ()), None) if spec else None
