"""The shader that tones a picture, under plain sRGB or a view of an OpenColorIO config with its look-up textures."""

from typing import Any, NamedTuple

from OpenGL import GL

from ...gl.objects import ScreenProgram, shader_text
from ...images.formats.view_transforms import Table

_FIRST_TABLE_UNIT = 4  # past the pictures' samplers


def _upload(table: Table) -> tuple[int, int]:
    target = GL.GL_TEXTURE_3D if len(table.size) == 3 else GL.GL_TEXTURE_2D
    stored, layout = (GL.GL_R32F, GL.GL_RED) if table.channels == 1 else (GL.GL_RGB32F, GL.GL_RGB)
    texture = int(GL.glGenTextures(1))
    GL.glBindTexture(target, texture)
    specify = GL.glTexImage3D if len(table.size) == 3 else GL.glTexImage2D
    specify(target, 0, stored, *table.size, 0, layout, GL.GL_FLOAT, table.values)
    for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
        GL.glTexParameteri(target, name, GL.GL_LINEAR if table.is_linear else GL.GL_NEAREST)
    for name in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R):
        GL.glTexParameteri(target, name, GL.GL_CLAMP_TO_EDGE)
    return target, texture


class Switches(NamedTuple):
    """The defaults are the shader's PLAIN case."""

    mode: int = 0
    channel: int = 0
    is_srgb: bool = False
    other_is_srgb: bool = False
    false_color: bool = False
    has_alpha: bool = False
    has_faults: bool = False
    gamma: float = 1.0
    middle: float = 0.0
    extent: float = 2.0


class ToneShader:
    """display_tone.glsl under one view transform; with no arguments, under sRGB."""

    def __init__(self, view_text: str = "", tables: list[Table] | None = None, takes_rec709: bool = True) -> None:
        self.takes_rec709 = takes_rec709
        prelude = f"{view_text}\n#define HAS_VIEW_TRANSFORM\n" if view_text else ""
        text = prelude + shader_text("srgb.glsl", "display_tone.glsl")
        self._general, self._plain = ScreenProgram(text), ScreenProgram("#define PLAIN\n" + text)
        self._tables = {table.sampler: _upload(table) for table in tables or ()}

    def draw(self, textures: dict[str, int], switches: Switches, **uniforms: Any) -> None:
        for unit, (sampler, (target, texture)) in enumerate(self._tables.items(), _FIRST_TABLE_UNIT):
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(target, texture)
            uniforms[sampler] = unit
        program, chosen = (self._plain, {}) if switches == Switches() else (self._general, switches._asdict())
        program.set(**uniforms, **chosen)
        program.draw(**textures)

    def close(self) -> None:
        for _, texture in self._tables.values():
            GL.glDeleteTextures([texture])
        self._general.close()
        self._plain.close()
