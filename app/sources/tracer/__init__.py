"""A GLSL path tracer as a source of frames. Importing this does not import OpenGL."""

from .catalogue import load_scene, scene_names
from .source import TracerSource, default_size

__all__ = ["TracerSource", "default_size", "load_scene", "scene_names"]
