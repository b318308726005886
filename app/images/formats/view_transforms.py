"""View transforms: plain sRGB or a view of an OpenColorIO config, as GLSL for the viewer or baked into pixels."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ....gpu.transfer import Image, srgb_decode, srgb_encode
from ....weights.blender import find_blenders
from ....weights.errors import GrainlessError

PLAIN_VIEW = "sRGB"
BUILT_IN_CONFIG = "ocio://default"
BUILT_IN_INPUT = "Linear Rec.709 (sRGB)"
MOST_STOPS = 50
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")  # the formats that a view can be baked into
_SEPARATOR = " / "
# The limits that shaders/display_tone.glsl sets: on stored values, and on what a view is given.
_LARGEST_STORED = 1e20
_LARGEST_VIEWED = 65504.0
_BLENDER_VIEWS = ("AgX", "Filmic")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ColorView:
    view: str = PLAIN_VIEW
    look: str = ""
    input_space: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    sampler: str
    values: NDArray[np.float32]
    size: tuple[int, ...]
    channels: int
    is_linear: bool


@dataclass(frozen=True)
class ViewChoices:
    """What goes with one view."""

    config_name: str
    looks: tuple[str, ...]
    input_spaces: tuple[str, ...]  # the default comes first


@dataclass(frozen=True, eq=False)
class _View:
    config: Any
    display: str
    view: str
    choices: ViewChoices


def _choices(config: Any, name: str, linear_name: str, looks: Iterable[str]) -> ViewChoices:
    linear = config.getColorSpace(linear_name) or config.getColorSpace("scene_linear")
    spaces = dict.fromkeys([*([linear.getName()] if linear else []), *config.getColorSpaceNames()])
    return ViewChoices(name, tuple(looks), tuple(spaces))


def _blender_views(ocio: Any) -> list[_View]:
    """From the newest Blender whose config this OpenColorIO can read."""
    for blender in find_blenders():
        try:
            config = ocio.Config.CreateFromFile(os.fsencode(blender.color_config))
        except (ocio.Exception, ocio.ExceptionMissingFile) as error:
            _log.debug("cannot use %s: %s", blender.color_config, error)
            continue
        display, looks = config.getDefaultDisplay(), list(config.getLookNames())
        views = []
        for view in (view for view in _BLENDER_VIEWS if view in config.getViews(display)):
            # Blender's rule: a view has the looks that are named after it, or else those named after none.
            own = [look for look in looks if look.startswith(f"{view} - ")]
            fitting = own or [look for look in looks if " - " not in look and look != "None"]
            views.append(_View(config, display, view, _choices(config, blender.name, "Linear Rec.709", fitting)))
        return views
    return []


class ColorConfig:
    """The config that $OCIO names. Without one, the ACES config built into the library, and Blender's main views."""

    def __init__(self) -> None:
        import PyOpenColorIO

        self._ocio = PyOpenColorIO
        self.is_users = bool(os.environ.get("OCIO"))
        self.name = os.environ["OCIO"] if self.is_users else "built-in ACES"
        try:
            config = PyOpenColorIO.Config.CreateFromFile(self.name if self.is_users else BUILT_IN_CONFIG)
        except (PyOpenColorIO.Exception, PyOpenColorIO.ExceptionMissingFile) as error:
            raise GrainlessError(f"cannot use $OCIO ({self.name}): {_line(error)}") from None
        linear_name = "scene_linear" if self.is_users else BUILT_IN_INPUT
        choices = _choices(config, self.name, linear_name, config.getLookNames())
        views = [] if self.is_users else _blender_views(PyOpenColorIO)
        views += [_View(config, each, view, choices) for each in config.getDisplays() for view in config.getViews(each)]
        self._views = {f"{each.view}{_SEPARATOR}{each.display}": each for each in views}
        self.views = (PLAIN_VIEW, *self._views)
        self.choices = {name: view.choices for name, view in self._views.items()}
        display = config.getDefaultDisplay()
        self.default_view = f"{config.getDefaultView(display)}{_SEPARATOR}{display}" if self._views else PLAIN_VIEW

    def offers(self, choice: ColorView) -> bool:
        if (choices := self.choices.get(choice.view)) is None:
            return choice.view == PLAIN_VIEW
        return choice.look in ("", *choices.looks) and choice.input_space in ("", *choices.input_spaces)

    def find_view(self, text: str) -> str:
        """Takes a whole name, or the start of one: "AgX" is that view on the first display that has it."""
        wanted = text.casefold()
        exact = [name for name in self.views if wanted in (name.casefold(), name.split(_SEPARATOR)[0].casefold())]
        if found := exact or [name for name in self.views if name.casefold().startswith(wanted)]:
            return found[0]
        known = ", ".join(dict.fromkeys(name.split(_SEPARATOR)[0] for name in self.views))
        is_blenders = not self.is_users and wanted in map(str.casefold, _BLENDER_VIEWS)
        hint = "; that view comes with Blender: run `grainless weights import PATH` on its folder" * is_blenders
        raise GrainlessError(f"there is no view called {text!r}; the {self.name} config has {known}{hint}")

    def processor(self, choice: ColorView) -> Any:
        view, pipeline = self._views[choice.view], self._ocio.LegacyViewingPipeline()
        source = choice.input_space or view.choices.input_spaces[0]
        pipeline.setDisplayViewTransform(self._ocio.DisplayViewTransform(source, view.display, view.view))
        pipeline.setLooksOverrideEnabled(bool(choice.look))
        pipeline.setLooksOverride(choice.look)
        return pipeline.getProcessor(view.config)

    def takes_rec709(self, choice: ColorView) -> bool:
        """Otherwise the user has said what space the render is in, and its stored values go to the view as they are."""
        return not self.is_users and choice.input_space in ("", self.choices[choice.view].input_spaces[0])

    def display_of(self, choice: ColorView) -> str:
        return self._views[choice.view].display

    @contextmanager
    def _using(self, choice: ColorView) -> Iterator[None]:
        try:
            yield
        except (self._ocio.Exception, self._ocio.ExceptionMissingFile) as error:
            raise GrainlessError(f"cannot use the view {choice.view}: {_line(error)}") from None

    def cpu_processor(self, choice: ColorView) -> Any:
        with self._using(choice):
            # The default trades accuracy for speed in pow and log, which the shader does not.
            return self.processor(choice).getOptimizedCPUProcessor(self._ocio.OPTIMIZATION_LOSSLESS)

    def shader(self, choice: ColorView) -> tuple[str, list[Table]]:
        """GLSL that defines `vec4 view_transform(vec4)`, and the tables it samples."""
        ocio = self._ocio
        description = ocio.GpuShaderDesc.CreateShaderDesc(ocio.GPU_LANGUAGE_GLSL_4_0, functionName="view_transform")
        description.setAllowTexture1D(False)
        with self._using(choice):
            self.processor(choice).getDefaultGPUProcessor().extractGpuShaderInfo(description)

        def table(texture: Any, size: tuple[int, ...]) -> Table:
            values = np.array(texture.getValues(), np.float32)
            is_linear = texture.interpolation != ocio.INTERP_NEAREST
            return Table(texture.samplerName, values, size, values.size // int(np.prod(size)), is_linear)

        tables = [table(texture, (texture.width, texture.height)) for texture in description.getTextures()]
        tables += [table(texture, (texture.edgeLen,) * 3) for texture in description.get3DTextures()]
        return str(description.getShaderText()), tables


def _line(error: Exception) -> str:
    return " ".join(str(error).split())


class ViewTransform:
    """Turns stored colour into display values, as shaders/display_tone.glsl does. Any thread may call it."""

    def __init__(
        self, choice: ColorView, config: ColorConfig | None = None, exposure_stops: float = 0.0, offset: float = 0.0
    ) -> None:
        if not (math.isfinite(exposure_stops) and abs(exposure_stops) <= MOST_STOPS):
            raise GrainlessError(f"the exposure must be from -{MOST_STOPS} to {MOST_STOPS} stops, not {exposure_stops}")
        self.choice, self.exposure_stops, self.offset = choice, exposure_stops, offset
        self.display = PLAIN_VIEW
        self._processor, self.takes_rec709 = None, True
        if choice.view != PLAIN_VIEW:
            config = config or ColorConfig()
            self.display, self._processor = config.display_of(choice), config.cpu_processor(choice)
            self.takes_rec709 = config.takes_rec709(choice)

    @classmethod
    def named(cls, name: str | None, exposure_stops: float = 0.0, look: str = "", input_space: str = "") -> Self:
        """With no name, the default of $OCIO, or else plain sRGB."""
        if name == PLAIN_VIEW or (name is None and not os.environ.get("OCIO")):
            choice, config = ColorView(), None
        else:
            config = ColorConfig()
            choice = ColorView(config.default_view if name is None else config.find_view(name), look, input_space)
        offered = config.choices.get(choice.view) if config else None
        for what, given, known in (
            ("look", look, offered.looks if offered else ()),
            ("input space", input_space, offered.input_spaces if offered else ()),
        ):
            if given and given not in known:
                raise GrainlessError(
                    f"the view {choice.view} has no {what} {given!r}; it has {', '.join(known) or 'none'}"
                )
        return cls(choice, config, exposure_stops)

    @property
    def signature(self) -> str:
        """Differs if the transform does, be it by a change in the config or its tables."""
        return f"{self.exposure_stops} {self.offset} {self._processor.getCacheID() if self._processor else ''}"

    def __call__(self, color: Image, srgb: bool = False) -> Image:
        """A new (H, W, 3) float32 array in [0, 1]. `srgb` says that `color` is sRGB-encoded.

        Such a picture has had its view applied already, so it gets only the exposure.
        """
        values = np.array(color, np.float32, order="C")
        values[np.isnan(values)] = 0
        values.clip(-_LARGEST_STORED, _LARGEST_STORED, out=values)
        with np.errstate(over="ignore"):
            if srgb:
                values = np.ascontiguousarray(srgb_decode(np.maximum(values, 0)), np.float32)
            values *= 2.0**self.exposure_stops
        values += self.offset
        if self._processor is None or srgb:
            values = srgb_encode(values.clip(0, 1))
        else:
            self._processor.applyRGB(values.clip(-_LARGEST_VIEWED, _LARGEST_VIEWED, out=values))
        return np.fmin(np.fmax(values, 0, out=values), 1, out=values)


def to_bytes(display_values: Image) -> NDArray[np.uint8]:
    """Rounds to the nearest level, as GL does."""
    return np.asarray(np.fmin(np.fmax(display_values, 0), 1) * 255 + 0.5).astype(np.uint8)
