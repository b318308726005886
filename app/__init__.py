"""All of grainless but the denoiser. Start at cli/main.py or embed.py; docs/architecture.md is the map.

Its public names, `Viewer` and `Camera`, load on first use, so that a command with no window imports no window library.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .camera import Camera
    from .embed import Viewer

__all__ = ["Camera", "Viewer"]
_MODULES = {"Camera": ".camera", "Viewer": ".embed"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
