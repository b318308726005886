"""The denoiser, which knows nothing of files or windows. Start at denoiser.py; its public names are those below.

engine.py declares all that a device does, and cuda/, cpu/ and vulkan/ do it. transfer.py, repair.py, blend.py and
convergence.py define the steps around the network in NumPy. best/ runs several networks for one picture.
"""

from ..weights.errors import GrainlessError
from .denoiser import Denoiser

__all__ = ["Denoiser", "GrainlessError"]
