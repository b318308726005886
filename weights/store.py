"""Where Intel's weights are looked for, and kept once they have been fetched."""

import os
from pathlib import Path

from .atomic import write_atomically
from .catalogue import CATALOGUE, PUBLISHER, PUBLISHER_URLS
from .errors import GrainlessError, WeightsError, WeightsUnavailableError

OTHER_WAYS = (
    "Run `grainless weights import` to take them from Blender, "
    f"or set GRAINLESS_WEIGHTS to a folder of .tza files from {PUBLISHER}"
)


def cache_folder() -> Path:
    if chosen := os.environ.get("GRAINLESS_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs  # a bare checkout on a GPU server names its cache, and may lack this package

    return platformdirs.user_cache_path("grainless", appauthor=False)


def cached_path(name: str) -> Path:
    return cache_folder() / "weights" / f"{name}.tza"


def is_offline() -> bool:
    return os.environ.get("GRAINLESS_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def is_damaged(name: str) -> bool:
    """Whether the cache has a file of this name that is not what Intel published."""
    path = cached_path(name)
    try:
        return name in CATALOGUE and not CATALOGUE[name].matches(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True


def add_to_cache(name: str, data: bytes) -> Path:
    path = cached_path(name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WeightsError(
            f"cannot create {path.parent}: {error.strerror}; set GRAINLESS_CACHE to a folder you can write to"
        ) from None
    write_atomically(path, data)
    return path


class WeightStore:
    """Looks in `folder`, then in GRAINLESS_WEIGHTS, then in the cache. Names have no `.tza`."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder is not None and not folder.is_dir():
            raise WeightsError(f"{folder} is not a folder of weights")
        self.folder = folder
        # A caller may look for a missing model at every frame: hash each state of a file only once.
        self._verdicts: dict[Path, tuple[tuple[int, int, int], bool]] = {}

    def find(self, name: str) -> Path | None:
        """Never downloads. Only the cache is checked by hash: the user's folders may hold retrained models."""
        return self._in_own_folders(name) or (cached_path(name) if self._is_cached(name) else None)

    def is_own(self, name: str) -> bool:
        return self._in_own_folders(name) is not None

    def fetch(self, name: str) -> Path:
        """Finds the model, or downloads it into the cache."""
        if found := self.find(name):
            return found
        if name not in CATALOGUE:
            raise WeightsError(f"Intel publishes no model called {name!r}; `grainless weights list` names them all")
        state = f"{cached_path(name)} is damaged" if is_damaged(name) else f"{name}.tza is not on this machine"
        if is_offline():
            raise WeightsUnavailableError(f"{state}, and GRAINLESS_OFFLINE forbids downloading it. {OTHER_WAYS}")

        from .download import download

        mirror = os.environ.get("GRAINLESS_WEIGHTS_URL")
        urls = [f"{base.rstrip('/')}/{name}.tza" for base in ([mirror] if mirror else PUBLISHER_URLS)]
        try:
            data = download(urls, CATALOGUE[name])
        except WeightsUnavailableError as error:
            raise WeightsUnavailableError(f"{state}, and {error}. {OTHER_WAYS}") from None
        try:
            return add_to_cache(name, data)
        except GrainlessError as error:
            raise WeightsUnavailableError(f"{name}.tza was downloaded but not kept: {error}") from None

    def _in_own_folders(self, name: str) -> Path | None:
        named = os.environ.get("GRAINLESS_WEIGHTS")
        for folder in (self.folder, Path(named).expanduser() if named else None):
            if folder is not None and (folder / f"{name}.tza").is_file():
                return folder / f"{name}.tza"
        return None

    def _is_cached(self, name: str) -> bool:
        path = cached_path(name)
        try:
            status = path.stat()
        except OSError:
            return False
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
        if path not in self._verdicts or self._verdicts[path][0] != stamp:
            self._verdicts[path] = (stamp, not is_damaged(name))
        return self._verdicts[path][1]
