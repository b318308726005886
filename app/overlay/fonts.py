"""Chooses among the fonts already on the machine, and adds characters as names need them."""

import os
import shutil
import subprocess
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

from ...gpu.packages import package_folder
from .theme import FONT_PX, SMALL_FONT_PX, TITLE_FONT_PX

_ALWAYS = frozenset(filter(str.isprintable, map(chr, range(0x100)))) | frozenset("…·×—●∞")  # noqa: RUF001
_MOST_EXTRA_CHARACTERS = 2000
_TABLE_DIRECTORY_BYTES = 1024
_LAST_CODE = 0xFFFF  # imgui's characters are 16 bits
_WIDE_FONTS = (
    *(
        Path(os.environ.get("WINDIR", "C:/Windows")) / "Fonts" / name
        for name in ("msyh.ttc", "YuGothR.ttc", "malgun.ttf")
    ),
    Path("/System/Library/Fonts/Supplemental/Arial Unicode.ttf"),
)


@cache
def _main_font() -> Path | None:
    """matplotlib ships DejaVu Sans on every platform. It is found without importing that slow package."""
    package = package_folder("matplotlib")
    candidates = [package / "mpl-data/fonts/ttf/DejaVuSans.ttf"] if package else []
    candidates.append(Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"))
    return next((path for path in candidates if path.is_file()), None)


def _is_readable(path: Path) -> bool:
    """imgui aborts on a font that it cannot parse: it takes TrueType and plain CFF outlines only."""
    try:
        with path.open("rb") as file:
            directory = file.read(_TABLE_DIRECTORY_BYTES)
    except OSError:
        return False
    return directory[:4] in (b"\0\1\0\0", b"OTTO", b"ttcf") and (b"glyf" in directory or b"CFF " in directory)


@cache
def _fonts_for_block(sample: str) -> tuple[Path, ...]:
    if not (matcher := shutil.which("fc-match")):
        return tuple(path for path in _WIDE_FONTS if _is_readable(path))
    pattern = f"sans-serif:charset={ord(sample):x}:scalable=true:color=false:variable=false"
    try:
        found = subprocess.run([matcher, "--format=%{file}", pattern], capture_output=True, timeout=2, check=True)
    except (OSError, subprocess.SubprocessError):
        return ()
    path = Path(os.fsdecode(found.stdout))
    return (path,) if _is_readable(path) else ()


class Fonts:
    def __init__(self) -> None:
        self.small = self.title = None
        self._scale = 0.0
        self._extra: set[str] = set()
        self._built_count = 0
        self._sample_of_block: dict[int, str] = {}

    def printable(self, text: str) -> str:
        """One line that imgui can take, whatever a file or a renderer called itself. Notes the characters it needs."""
        if _ALWAYS.issuperset(text):
            return text
        text = "".join(char if char.isprintable() and ord(char) <= _LAST_CODE else "\ufffd" for char in text)
        if len(self._extra) < _MOST_EXTRA_CHARACTERS:
            self._extra |= set(text) - _ALWAYS
        return text

    @property
    def lacks_characters(self) -> bool:
        return len(self._extra) != self._built_count

    def rebuild(self, scale: float, load: Callable[[list[Path], Collection[str], list[int]], list[Any]]) -> bool:
        """Between frames only. True if the fonts changed."""
        if scale == self._scale and not self.lacks_characters:
            return False
        self._scale, self._built_count = scale, len(self._extra)
        for character in sorted(self._extra):
            self._sample_of_block.setdefault(ord(character) >> 12, character)
        fallbacks = {path for sample in self._sample_of_block.values() for path in _fonts_for_block(sample)}
        files = [main, *sorted(fallbacks - {main})] if (main := _main_font()) else []
        sizes_px = [round(size_px * scale) for size_px in (FONT_PX, SMALL_FONT_PX, TITLE_FONT_PX)]
        _, self.small, self.title = load(files, _ALWAYS | self._extra, sizes_px)
        return True
