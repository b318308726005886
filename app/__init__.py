"""`Viewer` and `Camera`. They load on first use, so that the commands that open no window import no window library."""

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
