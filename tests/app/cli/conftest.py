from .denoise_support import denoise

__all__ = ["denoise"]
