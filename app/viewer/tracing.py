"""Opens scenes and skies for the path tracer. The last scene stays until the next has loaded."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...weights.errors import GrainlessError
from ..failures import describe
from ..jobs import Jobs
from ..sources.source import Converges, HasScene, Renders
from ..sources.watched_scene import WatchedScene
from ..state.actions import Action
from ..state.images import OpenImage
from ..state.viewer import ViewerState
from ..tracer.lighting import Lighting
from .open_images import OpenImages
from .options import ViewOptions

if TYPE_CHECKING:
    from ..tracer.environment import Environment

TRACER_NAME = "Path tracer"
_SKY_JOB = "sky"


def _read_sky(path: Path) -> "Environment":
    from ..tracer.environment import read_environment

    return read_environment(path)


class Tracing:
    def __init__(self, state: ViewerState, images: OpenImages, jobs: Jobs, options: ViewOptions) -> None:
        self._state, self._images, self._jobs, self._options = state, images, jobs, options
        self._image: OpenImage | None = None
        self._opening: WatchedScene | None = None
        self._next_sky: Path | None = None
        self._lighting = Lighting()  # outlives a scene
        if options.sky:
            state.images.sky = sky = _read_sky(options.sky)
            self._lighting = Lighting(sky)

    def open(self, scene: str | Path, *, waits: bool = False) -> None:
        opening = WatchedScene(scene)
        self.close()
        self._opening = opening
        if self._has_loaded(opening, waits=waits):
            self._show(opening)

    def update(self) -> None:
        if self._next_sky and not self._jobs.is_running(_SKY_JOB):
            self._jobs.start(_SKY_JOB, partial(_read_sky, self._next_sky), self._take_sky)
            self._next_sky = None
        # A step after its load, so that the window can first say why it will stand still.
        if self._opening and self._opening.scene:
            self._show(self._opening)
        elif self._opening:
            self._has_loaded(self._opening, waits=False)
        self._state.changed |= (progress := self._progress()) != self._state.images.progress
        self._state.images.progress = progress

    def _progress(self) -> tuple[str, float] | None:
        if opening := self._opening:
            return opening.progress or (f"{opening.name}: compiling shaders", 0.9)
        if self._jobs.is_running(_SKY_JOB):
            return "reading the sky", 0.5
        return tracer.progress if (tracer := self._state.can(HasScene)) else None

    def _has_loaded(self, opening: WatchedScene, *, waits: bool) -> bool:
        try:
            return opening.poll(waits=waits) is not None
        except Exception as error:
            self._opening = None
            raise GrainlessError(describe(error, opening.name)) from None

    def _show(self, scene: WatchedScene) -> None:
        from ..sources.tracer import TracerSource

        self._opening = None
        options, image, viewport = self._options, self._image, self._images.new_viewport()
        old = image.can(Renders) if image else None
        if image and (earlier := image.can(Converges)):
            viewport.fixed_size, viewport.sample_limit = earlier.viewport.fixed_size, earlier.viewport.sample_limit
        lighting = replace(self._lighting, up_axis=None)
        tracer = TracerSource(scene, viewport, options.seed or 0, lighting=lighting)
        tracer.samples_per_frame = old.samples_per_frame if old else options.samples or 1
        tracer.accumulate, tracer.is_repeatable = bool(old and old.accumulate), options.is_repeatable
        try:
            self._images.fly(tracer)
        except GrainlessError:
            tracer.close()
            raise
        if image is None or image.source is None:
            image = self._image = OpenImage(TRACER_NAME, lambda _: tracer)
        else:
            image.source.close()
        image.source, image.name, self._lighting = tracer, f"{TRACER_NAME}: {tracer.name}", lighting
        self._images.add(image)

    def resize(self, size: tuple[int, int] | None) -> None:
        if tracer := self._state.can(Renders):
            tracer.resize(size)

    def light(self, lighting: Lighting) -> None:
        if self._image and (tracer := self._image.can(HasScene)):
            tracer.set_lighting(lighting)
        self._lighting = lighting

    def open_sky(self, path: Path) -> None:
        self._next_sky = path

    def _take_sky(self, sky: "Environment") -> None:
        self._state.images.sky = sky
        self._state.request(Action.LIGHT, replace(self._lighting, sky=sky))

    def close(self) -> None:
        if self._opening:
            self._opening.close()
        self._opening = None
