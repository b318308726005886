"""Fetches one file of known size and hash. Imported only when there is something to download."""

import io
from typing import Any
from urllib.parse import urlsplit

import pooch
from tqdm import tqdm

from .catalogue import Entry
from .errors import WeightsUnavailableError

CONNECT_TIMEOUT_S = 5
READ_TIMEOUT_S = 30
CHUNK_BYTES = 64 * 1024


class _Sink(io.BytesIO):
    """Moves the progress bar, and stops a server that sends more than the file holds."""

    def __init__(self, limit_bytes: int, bar: "tqdm[Any]") -> None:
        super().__init__()
        self._limit_bytes = limit_bytes
        self._bar = bar

    def write(self, chunk: Any) -> int:
        if self.tell() + len(chunk) > self._limit_bytes:
            raise OverflowError
        self._bar.update(len(chunk))
        return super().write(chunk)


def _cause(error: Exception) -> str:
    """The HTTP library's own messages span several nested reprs."""
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code}"
    if isinstance(error, ValueError):
        return "not an http or https address"
    root: BaseException = error
    while (deeper := root.__cause__ or root.__context__) is not None:
        root = deeper
    return " ".join(str(getattr(root, "strerror", None) or root).split())[:120]


def download(url: str, entry: Entry) -> bytes:
    # A mirror's address may hold a password, which must stay out of messages.
    try:
        host = urlsplit(url).netloc.rpartition("@")[2] or "GRAINLESS_WEIGHTS_URL"
    except ValueError:
        host = "GRAINLESS_WEIGHTS_URL"
    downloader = pooch.HTTPDownloader(chunk_size=CHUNK_BYTES, timeout=(CONNECT_TIMEOUT_S, READ_TIMEOUT_S))
    name = url.rpartition("/")[2]
    with tqdm(desc=name, total=entry.size_bytes, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        sink = _Sink(entry.size_bytes, bar)
        try:
            downloader(url, sink, None)
        except OverflowError:
            raise WeightsUnavailableError(f"the file from {host} is larger than the one Intel published") from None
        except (OSError, ValueError) as error:
            raise WeightsUnavailableError(f"the download from {host} failed ({_cause(error)})") from None
    data = sink.getvalue()
    if data.startswith(b"version https://git-lfs"):
        raise WeightsUnavailableError(f"{host} sent a Git LFS pointer in its place")
    if not entry.matches(data):
        raise WeightsUnavailableError(f"the file from {host} has the wrong SHA-256")
    return data
