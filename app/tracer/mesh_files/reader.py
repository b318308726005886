"""Reads a mesh file of any format."""

import struct
from importlib import import_module
from pathlib import Path

from ....weights.errors import GrainlessError
from ...failures import log_traceback
from ..loading import Loading
from ..tables import Mistake
from .contents import Contents, check_triangles
from .resources import Resources

_MODULES = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply"}
# What JSON of the wrong shape leads to, and what trimesh raises for a damaged file.
_DAMAGE = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read_mesh_file(path: Path, loading: Loading) -> Contents:
    resources = Resources(path, loading)
    try:
        data = resources.read(path, "it")
        if not data or data.isspace():
            raise Mistake("it is empty (still being written?)")
        contents: Contents = import_module(f".{_MODULES[path.suffix.lower()]}", __package__).read(data, resources)
        check_triangles(triangles := sum(part.triangles for part in contents.parts))
        if not triangles:
            lacking = f", and these are not supported: {', '.join(loading.left_out)}" if loading.left_out else ""
            raise Mistake(f"it has no triangles that can be shown{lacking}")
    except Mistake as error:
        raise GrainlessError(f"{path}: {error}") from None
    except (*_DAMAGE, struct.error) as error:
        log_traceback(error)
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200] or type(error).__name__
        raise GrainlessError(f"{path} is damaged or cut short: {reason}") from None
    return contents
