"""What can be wrong with an image. Each message is one line that names the file and the cause."""

from ...weights.errors import GrainlessError


class ImageError(GrainlessError):
    """An image cannot be read or written."""


class IncompleteImageError(ImageError):
    """The file stops short, as it does while a renderer writes it. A later try may succeed."""


class OnlyDataError(ImageError):
    """The file holds mattes or the like, and nothing to denoise."""


class MissingLayerError(ImageError):
    """A layer or guide file that was asked for by name is not there."""

    def __init__(self, message: str, role: str) -> None:
        super().__init__(message)
        self.role = role
