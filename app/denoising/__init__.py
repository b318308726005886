"""The one recipe for a frame, shared by the viewer and the batch: guides, colour, passes, alpha and history."""

from .layers import Result, apply
from .one_frame import Denoised, denoise, feature_maps, measure_exposure
from .recipe import Recipe

__all__ = ["Denoised", "Recipe", "Result", "apply", "denoise", "feature_maps", "measure_exposure"]
