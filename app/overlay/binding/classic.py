"""pyimgui's context: input in, triangles out."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import imgui as imgui
from imgui.integrations.opengl import ProgrammablePipelineRenderer

_KEYS = {
    **{name: getattr(imgui, f"KEY_{name.upper()}_ARROW") for name in ("left", "right", "up", "down")},
    **{name: getattr(imgui, f"KEY_{name.upper()}") for name in ("home", "end", "delete", "backspace", "enter")},
    **{name: getattr(imgui, f"KEY_{name.upper()}") for name in ("escape", *"acvxyz")},
}


class Context:
    def __init__(self, get_clipboard: Callable[[], str], set_clipboard: Callable[[str], None]) -> None:
        self._context = imgui.create_context()
        imgui.set_current_context(self._context)
        self.io = io = imgui.get_io()
        io.ini_file_name = None
        io.get_clipboard_text_fn, io.set_clipboard_text_fn = get_clipboard, set_clipboard
        for index in _KEYS.values():
            io.key_map[index] = index
        self._renderer = ProgrammablePipelineRenderer()
        self._ranges: Any = None  # imgui points into these until the atlas is built

    def move(self, position: tuple[float, float]) -> None:
        self.io.mouse_pos = position

    def press(self, button: int, down: bool) -> None:
        self.io.mouse_down[button] = down

    def scroll(self, steps: float) -> None:
        self.io.mouse_wheel += steps

    def key(self, name: str, down: bool, ctrl: bool, shift: bool) -> None:
        self.io.key_ctrl, self.io.key_shift = ctrl, shift
        if name in _KEYS:
            self.io.keys_down[_KEYS[name]] = down

    def load_fonts(self, files: Sequence[Path], characters: Collection[str], sizes_px: Sequence[int]) -> list[Any]:
        """A font for each size; the first is the default. Later files supply what the first lacks."""
        atlas = self.io.fonts
        atlas.clear()
        self._ranges = imgui.GlyphRanges([code for code in sorted(map(ord, characters)) for _ in range(2)] + [0])
        configs = [imgui.FontConfig(oversample_h=2), *[imgui.FontConfig(merge_mode=True)] * len(files)]

        def add(size_px: int) -> Any:
            given = zip(files, configs, strict=False)
            added = [atlas.add_font_from_file_ttf(str(file), size_px, config, self._ranges) for file, config in given]
            return added[0] if added else atlas.add_font_default()

        fonts = list(map(add, sizes_px))
        self._renderer.refresh_font_texture()
        return fonts

    def begin_frame(self) -> None:
        imgui.new_frame()

    def end_frame(self) -> None:
        imgui.render()
        self._renderer.render(imgui.get_draw_data())

    def close(self) -> None:
        self._renderer.shutdown()
        imgui.destroy_context(self._context)
