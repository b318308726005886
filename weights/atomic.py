"""Writing a file so that its real name never shows a partial one."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import GrainlessError

_NAME_LETTERS = 40  # of up to 4 bytes each, where a whole name may have 255


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden name beside `path`; what is written there takes its place if the block finishes.

    As when a file is written in place, a link stays a link, and the file keeps its permissions and owner.
    """
    target = Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114  (never raises)
    temporary = target.with_name(f".{target.name[:_NAME_LETTERS]}.{secrets.token_hex(4)}.partial")
    try:
        if old := _status_of_file(target):
            temporary.touch(stat.S_IMODE(old.st_mode) | stat.S_IRUSR | stat.S_IWUSR)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if old:
            _inherit(temporary, target, old)
        temporary.replace(target)
    except OSError as error:
        raise GrainlessError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _status_of_file(path: Path) -> os.stat_result | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(os.strerror(errno.EISDIR) if stat.S_ISDIR(status.st_mode) else "it is not an ordinary file")
    return status


def _inherit(new: Path, old: Path, status: os.stat_result) -> None:
    """As far as the system allows: anyone may keep a group that they belong to, but only root can keep the owner."""
    if hasattr(os, "chown"):
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.chown(new, owner, group)
    written = new.stat()
    with suppress(OSError):
        shutil.copystat(old, new)  # the mode and any access control list, but the times too
    with suppress(OSError):
        os.utime(new, ns=(written.st_atime_ns, written.st_mtime_ns))


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)
