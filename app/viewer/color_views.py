"""View transforms as GLSL: plain sRGB, or a view of an OpenColorIO config with its look-up textures."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from ...weights.errors import GrainlessError
from ..gl.objects import ScreenProgram, shader_text
from ..state.viewer import PLAIN_VIEW, ColorView

BUILT_IN_CONFIG = "ocio://default"
BUILT_IN_INPUT = "Linear Rec.709 (sRGB)"
_SEPARATOR = " / "
_FIRST_TABLE_UNIT = 4  # past the pictures' samplers


@dataclass(frozen=True, eq=False)
class Table:
    sampler: str
    values: NDArray[np.float32]
    size: tuple[int, ...]
    channels: int
    is_linear: bool


class ColorConfig:
    """The config that $OCIO names, or else the ACES config built into the library."""

    def __init__(self) -> None:
        import PyOpenColorIO

        self._ocio = PyOpenColorIO
        self.is_users = bool(os.environ.get("OCIO"))
        self.name = os.environ["OCIO"] if self.is_users else "built-in ACES"
        try:
            self._config = PyOpenColorIO.Config.CreateFromFile(self.name if self.is_users else BUILT_IN_CONFIG)
        except (PyOpenColorIO.Exception, PyOpenColorIO.ExceptionMissingFile) as error:
            raise GrainlessError(f"cannot use $OCIO ({self.name}), so views stay sRGB: {_line(error)}") from None
        config = self._config
        self._views = {
            f"{view}{_SEPARATOR}{display}": (display, view)
            for display in config.getDisplays()
            for view in config.getViews(display)
        }
        self.views = (PLAIN_VIEW, *self._views)
        self.looks = tuple(config.getLookNames())
        self.input_spaces = tuple(config.getColorSpaceNames())
        linear = config.getColorSpace("scene_linear" if self.is_users else BUILT_IN_INPUT)
        self.default_input = str(linear.getName()) if linear else next(iter(self.input_spaces), "")
        display = config.getDefaultDisplay()
        self.default_view = f"{config.getDefaultView(display)}{_SEPARATOR}{display}" if self._views else PLAIN_VIEW

    def find_view(self, text: str) -> str:
        """Takes a whole name, or the start of one: "AgX" is that view on the first display that has it."""
        wanted = text.casefold()
        exact = [name for name in self.views if wanted in (name.casefold(), name.split(_SEPARATOR)[0].casefold())]
        if found := exact or [name for name in self.views if name.casefold().startswith(wanted)]:
            return found[0]
        known = ", ".join(dict.fromkeys(name.split(_SEPARATOR)[0] for name in self.views))
        raise GrainlessError(f"there is no view called {text!r}; the {self.name} config has {known}")

    def processor(self, choice: ColorView) -> Any:
        display, view = self._views[choice.view]
        pipeline = self._ocio.LegacyViewingPipeline()
        source = choice.input_space or self.default_input
        pipeline.setDisplayViewTransform(self._ocio.DisplayViewTransform(source, display, view))
        pipeline.setLooksOverrideEnabled(bool(choice.look))
        pipeline.setLooksOverride(choice.look)
        return pipeline.getProcessor(self._config)

    def shader(self, choice: ColorView) -> tuple[str, list[Table]]:
        """GLSL that defines `vec4 view_transform(vec4)`, and the tables it samples."""
        ocio = self._ocio
        description = ocio.GpuShaderDesc.CreateShaderDesc(ocio.GPU_LANGUAGE_GLSL_4_0, functionName="view_transform")
        description.setAllowTexture1D(False)
        try:
            self.processor(choice).getDefaultGPUProcessor().extractGpuShaderInfo(description)
        except (ocio.Exception, ocio.ExceptionMissingFile) as error:
            raise GrainlessError(f"cannot use the view {choice.view}: {_line(error)}") from None

        def table(texture: Any, size: tuple[int, ...]) -> Table:
            values = np.array(texture.getValues(), np.float32)
            is_linear = texture.interpolation != ocio.INTERP_NEAREST
            return Table(texture.samplerName, values, size, values.size // int(np.prod(size)), is_linear)

        tables = [table(texture, (texture.width, texture.height)) for texture in description.getTextures()]
        tables += [table(texture, (texture.edgeLen,) * 3) for texture in description.get3DTextures()]
        return str(description.getShaderText()), tables


def _line(error: Exception) -> str:
    return " ".join(str(error).split())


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


class ToneProgram:
    """display_tone.glsl under one view transform; with no arguments, under sRGB."""

    def __init__(self, view_text: str = "", tables: list[Table] | None = None) -> None:
        prelude = f"{view_text}\n#define HAS_VIEW_TRANSFORM\n" if view_text else ""
        self._program = ScreenProgram(prelude + shader_text("display_srgb.glsl", "display_tone.glsl"))
        self._tables = {table.sampler: _upload(table) for table in tables or ()}

    def draw(self, textures: dict[str, int], **uniforms: Any) -> None:
        for unit, (sampler, (target, texture)) in enumerate(self._tables.items(), _FIRST_TABLE_UNIT):
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(target, texture)
            uniforms[sampler] = unit
        self._program.set(**uniforms)
        self._program.draw(**textures)

    def close(self) -> None:
        for _, texture in self._tables.values():
            GL.glDeleteTextures([texture])
        self._program.close()
