"""The one recipe for a frame, shared by the viewer and the batch: guides, colour, passes, alpha and history."""

from .one_frame import Denoised, denoise, feature_maps, measure_exposure, with_grain
from .recipe import Recipe

__all__ = ["Denoised", "Recipe", "denoise", "feature_maps", "measure_exposure", "with_grain"]
