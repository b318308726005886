"""The one place that knows which binding of Dear ImGui is in use.

The panels speak pyimgui's API. Where that has no wheel, slimgui stands behind the same names.
"""

import importlib
import importlib.util
import os
from typing import Any

from ....weights.errors import GrainlessError

_MODULES = {"imgui": ".classic", "slimgui": ".slim"}


def _chosen() -> str:
    wanted = [os.environ["GRAINLESS_IMGUI"]] if os.environ.get("GRAINLESS_IMGUI") else list(_MODULES)
    if name := next((name for name in wanted if name in _MODULES and importlib.util.find_spec(name)), None):
        return name
    raise GrainlessError(f"the viewer needs {' or '.join(wanted)}, and it is not installed: pip install slimgui")


NAME = _chosen()
_binding = importlib.import_module(_MODULES[NAME], __name__)
imgui: Any = _binding.imgui
Context: Any = _binding.Context
