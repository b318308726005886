"""slimgui's context, and its functions under the names and arguments that pyimgui gives them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from slimgui import imgui as slim
from slimgui.integrations.opengl import OpenGLRenderer

_KEYS = {
    **{name: slim.Key[f"KEY_{name.upper()}_ARROW"] for name in ("left", "right", "up", "down")},
    **{name: slim.Key[f"KEY_{name.upper()}"] for name in ("home", "end", "delete", "backspace", "enter")},
    **{name: slim.Key[f"KEY_{name.upper()}"] for name in ("escape", *"acvxyz")},
}
_FAMILIES = {
    "COLOR_": slim.Col,
    "STYLE_": slim.StyleVar,
    "WINDOW_": slim.WindowFlags,
    "COMBO_": slim.ComboFlags,
    "INPUT_TEXT_": slim.InputTextFlags,
    "": slim.Key,
}


class Context:
    def __init__(self, get_clipboard: Callable[[], str], set_clipboard: Callable[[str], None]) -> None:
        self._context = slim.create_context()
        slim.set_current_context(self._context)
        self.io = io = slim.get_io()
        io.ini_filename = None
        # The overlay gives each press a frame of its own, and counts Cmd as Ctrl.
        io.config_input_trickle_event_queue = io.config_mac_osx_behaviors = False
        io.backend_flags |= slim.BackendFlags.RENDERER_HAS_TEXTURES
        self._renderer = OpenGLRenderer()
        # slimgui has no hooks for the clipboard, so its own is kept in step around these keys.
        self._get_clipboard, self._set_clipboard, self._is_copying = get_clipboard, set_clipboard, False
        self._files: list[Path] | None = None
        self._default: tuple[Any, int] = None, 0

    def move(self, position: tuple[float, float]) -> None:
        self.io.add_mouse_pos_event(*position)

    def press(self, button: int, down: bool) -> None:
        self.io.add_mouse_button_event(button, down)

    def scroll(self, steps: float) -> None:
        self.io.add_mouse_wheel_event(0, steps)

    def key(self, name: str, down: bool, ctrl: bool, shift: bool) -> None:
        self.io.add_key_event(slim.Key.MOD_CTRL, ctrl)
        self.io.add_key_event(slim.Key.MOD_SHIFT, shift)
        if name in _KEYS:
            self.io.add_key_event(_KEYS[name], down)
        if ctrl and name in ("c", "v", "x") and self.io.want_text_input:
            slim.set_clipboard_text(self._get_clipboard())
            self._is_copying = name != "v"

    def load_fonts(self, files: Sequence[Path], characters: Collection[str], sizes_px: Sequence[int]) -> list[Any]:
        """This version of Dear ImGui draws any character at any size when first asked."""
        font = self._default[0]
        if self._files is None:
            self._files, font = [], None if files else self.io.fonts.add_font_default()
        for file in (file for file in files if file not in (self._files or ())):
            config = slim.FontConfig()
            config.merge_mode, config.oversample_h = font is not None, 2
            added = self.io.fonts.add_font_from_memory_ttf(file.read_bytes(), 0, config)
            self._files.append(file)
            font = font or added
        self._default = font, sizes_px[0]
        return [(font, size_px) for size_px in sizes_px]

    def begin_frame(self) -> None:
        slim.new_frame()
        slim.push_font(*self._default)

    def end_frame(self) -> None:
        slim.pop_font()
        slim.render()
        self._renderer.render(slim.get_draw_data())
        if self._is_copying:
            self._is_copying = False
            self._set_clipboard(slim.get_clipboard_text())

    def close(self) -> None:
        self._renderer.shutdown()
        slim.destroy_context(self._context)


class _DrawList:
    """pyimgui takes each point as two numbers."""

    _POINTS = {"add_text": 1, "add_circle": 1, "add_circle_filled": 1, "add_triangle_filled": 3, "pop_clip_rect": 0}  # noqa: RUF012

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def add_polyline(self, points: list[tuple[float, float]], color: int, thickness: float) -> None:
        self._wrapped.add_polyline(points, color, slim.DrawFlags.NONE, thickness)

    def __getattr__(self, name: str) -> Callable[..., None]:
        call, count = getattr(self._wrapped, name), 2 * self._POINTS.get(name, 2)
        return lambda *given, **more: call(*zip(given[:count:2], given[1:count:2], strict=True), *given[count:], **more)


@contextmanager
def _until(end: Callable[[], None] | None, is_open: object = True) -> Iterator[Any]:
    try:
        yield SimpleNamespace(opened=is_open)
    finally:
        if end:
            end()


def _if_open(is_open: bool, end: Callable[[], None]) -> Any:
    return _until(end if is_open else None, is_open)


_ADAPTED: dict[str, Callable[..., Any]] = {
    "begin": lambda name, flags: _until(slim.end, slim.begin(name, flags=flags)),
    "begin_child": lambda name, width=0, height=0, flags=slim.WindowFlags.NONE: _until(
        slim.end_child, slim.begin_child(name, (width, height), window_flags=flags)
    ),
    "begin_combo": lambda *given: _if_open(slim.begin_combo(*given), slim.end_combo),
    "begin_menu_bar": lambda: _if_open(slim.begin_menu_bar(), slim.end_menu_bar),
    "begin_menu": lambda *given: _if_open(slim.begin_menu(*given), slim.end_menu),
    "begin_tooltip": lambda: _if_open(slim.begin_tooltip(), slim.end_tooltip),
    "font": lambda font: _until(slim.pop_font, slim.push_font(*font)),
    "styled": lambda name, value: _until(slim.pop_style_var, slim.push_style_var(name, value)),
    "push_style_color": lambda name, *color: slim.push_style_color(name, color),
    "color_convert_float4_to_u32": lambda *color: slim.color_convert_float4_to_u32(color),
    "button": lambda label, width: slim.button(label, (width, 0)),
    "invisible_button": lambda name, *size: slim.invisible_button(name, size),
    "selectable": lambda label, selected, width: slim.selectable(label, selected, size=(width, 0)),
    "input_text": lambda label, text, _length, flags=slim.InputTextFlags.NONE: slim.input_text(label, text, flags),
    "text_unformatted": slim.text,
    "dummy": lambda *size: slim.dummy(size),
    "is_rect_visible": lambda *size: slim.is_rect_visible(size),
    "set_next_window_position": lambda *position: slim.set_next_window_pos(position),
    "set_next_window_size": lambda *size: slim.set_next_window_size(size),
    "calculate_item_width": slim.calc_item_width,
    "get_content_region_available_width": lambda: slim.get_content_region_avail()[0],
    "get_window_draw_list": lambda: _DrawList(slim.get_window_draw_list()),
    "get_background_draw_list": lambda: _DrawList(slim.get_background_draw_list()),
    "is_item_clicked": lambda button: slim.is_item_clicked(slim.MouseButton(button)),
    "is_mouse_down": lambda button: slim.is_mouse_down(slim.MouseButton(button)),
    "is_mouse_double_clicked": lambda button: slim.is_mouse_double_clicked(slim.MouseButton(button)),
}


class _Names:
    def __getattr__(self, name: str) -> Any:
        if name.isupper():
            prefix, family = next(item for item in _FAMILIES.items() if name.startswith(item[0]))
            member = name.removeprefix(prefix)
            value = family[
                member.replace("BACKGROUND", "BG").replace("MENUBAR", "MENU_BAR") if family is slim.Col else member
            ]
        else:
            value = _ADAPTED.get(name) or getattr(slim, name)
        setattr(self, name, value)
        return value


imgui = _Names()
