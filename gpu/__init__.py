"""The denoiser. Its public surface is the names below."""

from ..weights.errors import GrainlessError
from .denoiser import Denoiser

__all__ = ["Denoiser", "GrainlessError"]
