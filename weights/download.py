"""Fetches one file of known size and hash. Imported only when there is something to download."""

import io
import time
from collections.abc import Sequence
from contextlib import suppress
from http.client import IncompleteRead
from typing import Any
from urllib.parse import urlsplit

import pooch
from tqdm import tqdm

from .catalogue import Entry
from .errors import WeightsUnavailableError

CONNECT_TIMEOUT_S = 5
READ_TIMEOUT_S = 30
CHUNK_BYTES = 64 * 1024
RETRY_WAITS_S = (0.2, 1.0)


class _DroppedError(WeightsUnavailableError):
    """The server was reached, so another try may work."""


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


def _root(error: BaseException) -> BaseException:
    while (deeper := error.__cause__ or error.__context__) is not None:
        error = deeper
    return error


def _is_passing(error: Exception) -> bool:
    """A machine with no network must not wait three times for each address."""
    if (response := getattr(error, "response", None)) is not None:
        return bool(response.status_code in (408, 429) or response.status_code >= 500)
    return isinstance(_root(error), ConnectionResetError | ConnectionAbortedError | BrokenPipeError | IncompleteRead)


def _cause(error: Exception) -> str:
    """The HTTP library's own messages span several nested reprs."""
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code}"
    if isinstance(error, ValueError):
        return "not an http or https address"
    root = _root(error)
    return " ".join(str(getattr(root, "strerror", None) or root).split())[:120]


def download(urls: Sequence[str], entry: Entry) -> bytes:
    """From the first address that has it."""
    failures = []
    for url in urls:
        try:
            for wait_s in RETRY_WAITS_S:
                with suppress(_DroppedError):
                    return _download_once(url, entry)
                time.sleep(wait_s)
            return _download_once(url, entry)
        except WeightsUnavailableError as error:
            failures.append(str(error))
    raise WeightsUnavailableError(", and ".join(failures))


def _download_once(url: str, entry: Entry) -> bytes:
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
            is_cut = _is_passing(error) or sink.tell() > 0
            kind = _DroppedError if is_cut else WeightsUnavailableError
            raise kind(f"the download from {host} failed ({_cause(error)})") from None
    data = sink.getvalue()
    if data.startswith(b"version https://git-lfs"):
        raise WeightsUnavailableError(f"{host} sent a Git LFS pointer in its place")
    if len(data) < entry.size_bytes:
        raise _DroppedError(f"the download from {host} failed (it stopped short)")
    if not entry.matches(data):
        raise WeightsUnavailableError(f"the file from {host} has the wrong SHA-256")
    return data
