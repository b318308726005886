"""Finds Blender on this machine. It is never run: its files hold Intel's weights, and the AgX and Filmic views."""

import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from importlib.machinery import PathFinder
from pathlib import Path

from .atomic import write_atomically
from .store import cache_folder

# Globs of the folder that holds `4.5/datafiles` or the like.
USUAL_PLACES = {
    "linux": (
        "/opt/[Bb]lender*",
        "/opt/[Bb]lender*/[Bb]lender*",
        "/usr/local/[Bb]lender*",
        "/usr/share/blender",
        "/usr/local/share/blender",
        "/snap/blender/current",
        "/var/lib/flatpak/app/org.blender.Blender/current/active/files/blender",
        "~/.local/share/flatpak/app/org.blender.Blender/current/active/files/blender",
        "~/.local/share/Steam/steamapps/common/Blender",
        "~/.steam/steam/steamapps/common/Blender",
        "~/[Bb]lender*",
        "~/Applications/[Bb]lender*",
        "~/Downloads/blender-[0-9]*",
    ),
    "darwin": (
        "/Applications/Blender*.app/Contents/Resources",
        "~/Applications/Blender*.app/Contents/Resources",
        "~/Library/Application Support/Steam/steamapps/common/Blender/Blender.app/Contents/Resources",
    ),
    "win32": (
        "%ProgramFiles%/Blender Foundation/Blender*",
        "%ProgramFiles(x86)%/Steam/steamapps/common/Blender",
        "~/scoop/apps/blender/current",
        "~/Blender*",
        "~/Downloads/blender-[0-9]*",
        "~/Downloads/blender-[0-9]*/blender-[0-9]*",
    ),
}
_CONFIG = "datafiles/colormanagement/config.ocio"
_SYSTEM_LIBRARIES = ("lib*/libOpenImageDenoise*", "lib*/*/libOpenImageDenoise*")


@dataclass(frozen=True)
class Blender:
    folder: Path
    color_config: Path

    @property
    def version(self) -> tuple[int, ...]:
        """Empty where a distribution has left it out of the folders' names."""
        name = self.color_config.parents[2].name
        return tuple(map(int, name.split("."))) if re.fullmatch(r"[0-9]+\.[0-9]+", name) else ()

    @property
    def name(self) -> str:
        return f"Blender {'.'.join(map(str, self.version))}".strip()

    def weight_holders(self) -> list[Path]:
        """A Linux distribution keeps the data in `share/blender`, and Open Image Denoise among its libraries."""
        if self.folder.parent.name != "share":
            return [self.folder]
        return [path for pattern in _SYSTEM_LIBRARIES for path in self.folder.parents[1].glob(pattern)]


def blender_at(path: Path) -> Blender | None:
    """`path` is the program, or the folder that a user would name."""
    folder = Path(os.path.realpath(path))
    with suppress(OSError):
        folder = folder if folder.is_dir() else folder.parent
        beside = folder.parent / "Resources", folder.parent / "share/blender"
        for each in (folder, folder / "Contents/Resources", *(beside if folder.name in ("MacOS", "bin") else ())):
            if configs := [*each.glob(f"[0-9]*/{_CONFIG}"), *each.glob(_CONFIG)]:
                return max((Blender(each, config) for config in configs), key=lambda blender: blender.version)
    return None


def _noted_path() -> Path:
    return cache_folder() / "blender"


def note_blender(blender: Blender) -> None:
    """So that one in an unusual place is found from now on."""
    write_atomically(_noted_path(), os.fsencode(blender.folder))


def find_blenders() -> list[Blender]:
    """The newest first: on the PATH, in the usual places, as this Python's `bpy`, or where the user once named one."""
    module = PathFinder.find_spec("bpy")
    paths = [shutil.which("blender"), module and module.origin]
    with suppress(OSError):
        paths.append(os.fsdecode(_noted_path().read_bytes()).replace("\0", ""))
    for place in USUAL_PLACES.get(sys.platform, ()):
        paths += sorted(glob(os.path.expanduser(os.path.expandvars(place))))  # noqa: PTH111, PTH207 (never raise)
    found = dict.fromkeys(filter(None, (blender_at(Path(path)) for path in paths if path)))
    return sorted(found, key=lambda blender: blender.version, reverse=True)
