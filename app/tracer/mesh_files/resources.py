"""The files that a mesh file names. All come from the disk, and none from the network."""

import io
import stat
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from PIL import Image

from ..loading import Loading
from ..tables import REMOTE_NAME, Mistake
from .contents import EncodedImage

LARGEST_FILE_MB = 2048
MOST_IMAGE_PIXELS = 8192 * 8192
MOST_TEXTURE_GB = 4  # of all the images, decoded at their own size
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "TGA", "BMP", "TIFF")


class Resources:
    def __init__(self, path: Path, loading: Loading) -> None:
        self.path, self.loading = path, loading
        self._images: dict[object, EncodedImage] = {}

    def read(self, path: Path, what: str) -> bytes:
        self.loading.watch(path)
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Mistake(f"{what} is not a file")
            if status.st_size > LARGEST_FILE_MB << 20:
                raise Mistake(f"{what} is larger than {LARGEST_FILE_MB} MB")
            return path.read_bytes()
        except FileNotFoundError:
            raise Mistake(f"{what} is missing") from None
        except OSError as error:
            raise Mistake(f"cannot read {what}: {error.strerror or error}") from None

    def find(self, name: str, folder: Path | None = None) -> Path:
        """Names that were written on another machine have its slashes, its folders and its disregard of case."""
        folder, parts = folder or self.path.parent, PureWindowsPath(name).parts
        named, beside = folder / name.replace("\\", "/"), folder / (parts[-1] if parts else "")
        if REMOTE_NAME.match(name):
            if beside.is_file():
                return beside
            raise Mistake(f"it names {name}, but a scene fetches nothing from the network; put the file beside it")
        return named if named.exists() else _in_any_case(folder, parts) or _in_any_case(folder, parts[-1:]) or named

    def image_file(self, name: str, folder: Path | None = None) -> EncodedImage:
        path = self.find(name, folder)
        return self.image(path, name, lambda: self.read(path, f"the texture {name}"))

    def image(self, key: object, name: str, read: Callable[[], bytes | memoryview]) -> EncodedImage:
        """Decodes only the header, and that once for each key."""
        if key not in self._images:
            data, too_large = read(), Mistake(f"the texture {name} has more pixels than 8192x8192")
            try:
                width, height = Image.open(io.BytesIO(data), formats=IMAGE_FORMATS).size
            except Image.DecompressionBombError:
                raise too_large from None
            except OSError:
                raise Mistake(f"the texture {name} is damaged, or none of {', '.join(IMAGE_FORMATS)}") from None
            if width * height > MOST_IMAGE_PIXELS:
                raise too_large
            self._images[key] = EncodedImage(name, data, (width, height))
            if sum(4 * image.size[0] * image.size[1] for image in self._images.values()) > MOST_TEXTURE_GB << 30:
                raise Mistake(f"its textures would take more than {MOST_TEXTURE_GB} GB")
        return self._images[key]


def _in_any_case(folder: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        entries = (folder / "..", *folder.iterdir()) if folder.is_dir() else ()
        if (found := next((entry for entry in entries if entry.name.casefold() == part.casefold()), None)) is None:
            return None
        folder = found
    return folder
