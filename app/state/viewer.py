"""The plain data that keys, mouse, flags, panels and tests all read and write, and what follows from it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..frame import Frame
from ..picture import Picture
from ..sources.source import Converges, HasCamera, HasLayers, HasTimeline
from .actions import Action
from .compare import Compare, Scores, Side
from .denoising import Denoising, Playback
from .images import Images, OpenImage
from .inspection import Inspection, ShownPass
from .messages import Message
from .results import Result
from .shot import Shot
from .timing import Timing
from .view import ColorChoices, Layout, View, Window

_Ability = TypeVar("_Ability")


def size_of(frame: Frame) -> str:
    return f"{frame.width}x{frame.height}"


@dataclass
class ViewerState:
    view: View = field(default_factory=View)
    window: Window = field(default_factory=Window)
    images: Images = field(default_factory=Images)
    denoising: Denoising = field(default_factory=Denoising)
    compare: Compare = field(default_factory=Compare)
    playback: Playback = field(default_factory=Playback)
    inspection: Inspection = field(default_factory=Inspection)
    timing: Timing = field(default_factory=Timing)
    shot: Shot = field(default_factory=Shot)
    color_choices: ColorChoices = field(default_factory=ColorChoices)
    messages: list[Message] = field(default_factory=list)
    requests: deque[tuple[Action, Any]] = field(default_factory=deque)
    changed: bool = True  # the window must be drawn again
    quit: bool = False

    @property
    def result(self) -> Result | None:
        return self.images.selected.result if self.images.selected else None

    @property
    def frame(self) -> Frame | None:
        return self.result.frame if self.result else None

    def can(self, protocol: type[_Ability]) -> _Ability | None:
        """The selected source, if it has this protocol."""
        return self.images.selected.can(protocol) if self.images.selected else None

    @property
    def is_live(self) -> bool:
        image = self.images.selected
        return image is not None and image.source is not None and image.source.live

    @property
    def frames_flow(self) -> bool:
        """The selected source goes on to new frames by itself."""
        if timeline := self.can(HasTimeline):
            return timeline.playing and len(timeline.loop) > 1
        camera, converging = self.can(HasCamera), self.can(Converges)
        return self.is_live and not (camera and camera.paused) and not (converging and converging.has_converged)

    @property
    def shown_pass(self) -> ShownPass | None:
        """Side A's."""
        return self.inspection.passes[0] if self.view.layer and self.inspection.passes else None

    @property
    def shows_denoised_pass(self) -> bool:
        return (shown := self.shown_pass) is not None and shown.is_denoised

    @property
    def sides(self) -> tuple[Side, Side]:
        """A and B as they are shown: the two pictures, or a pass of each."""
        if not self.shows_denoised_pass:
            return self.picture_sides
        pairs = zip(self.picture_sides, self.inspection.passes, strict=True)
        a, b = (side if side.problem else Side(shown.result, side.is_denoised, shown.problem) for side, shown in pairs)
        return a, b

    @property
    def picture_sides(self) -> tuple[Side, Side]:
        """Unless the user has chosen a B, they are the selected image, noisy and denoised."""
        a, against = self.result, self.compare.against
        if against is None:
            return Side(a, is_denoised=False), Side(a, is_denoised=True)
        b, problem = against.result, against.absence
        if b is None:
            problem = problem or against.image.problem or "loading…"
        elif a and not problem and size_of(a.frame) != size_of(b.frame):
            problem = f"B is {size_of(b.frame)} and A is {size_of(a.frame)}, so they cannot be compared"
        return Side(a, against.a_is_denoised), Side(b, against.b_is_denoised, problem)

    @property
    def has_side_b(self) -> bool:
        """It is there, or is known not to come."""
        against = self.compare.against
        if against is None or against.absence:
            return True
        return against.result is not None and (against.result.settings is not None or not against.b_is_denoised)

    @property
    def is_busy(self) -> bool:
        """A side is about to be replaced by one with other settings."""
        return self.denoising.is_busy or bool(self.compare.against and self.compare.against.is_busy)

    @property
    def is_complete(self) -> bool:
        """Nothing on the canvas stands in for a picture that is still to come."""
        has_pass = self.view.layer is None or self.inspection.passes_are_current
        return bool(self.result and self.result.denoised) and not self.is_busy and self.has_side_b and has_pass

    @property
    def usable_reference(self) -> Frame | None:
        """The reference, if it has the size of the picture. A pass has none."""
        frame, reference = self.frame, None if self.shows_denoised_pass else self.compare.reference
        return reference if frame and reference and size_of(frame) == size_of(reference) else None

    @property
    def measured_subject(self) -> tuple[object, ...]:
        """Figures for anything else are not shown. While frames flow, those of an earlier frame will do."""
        against, sides = self.compare.against, self.sides
        how = against and (against.image, against.a_is_denoised, against.b_is_denoised, against.absence)
        shown = [side.result and (side.result.settings, side.result.frame.origin.roles.get("color")) for side in sides]
        frames = None if self.is_live or self.frames_flow else [side.frame for side in sides]
        return self.images.selected, self.usable_reference, how, shown, frames

    @property
    def scores(self) -> tuple[Scores | None, Scores | None]:
        """The newest figures for each side. On a live source they may be a few frames old."""
        found = self.compare.measurement
        return found.sides if found and not self.is_busy and found.subject == self.measured_subject else (None, None)

    def layer_names(self) -> list[str]:
        if self.frame is None:
            return []
        if self.can(HasLayers):
            return [name for name in self.frame.origin.layers if name != self.frame.origin.roles.get("color")]
        return list(dict.fromkeys([*(name for name in self.frame.buffers if name != "color"), *self.frame.extras]))

    @property
    def layer_picture(self) -> Picture | None:
        """The pass being looked at, as stored, once it has been read."""
        shown = self.shown_pass
        return shown.result.frame.buffers["color"] if shown and shown.result else None

    def request(self, action: Action, argument: Any = None) -> None:
        self.requests.append((action, argument))

    def show(self, image: OpenImage) -> None:
        """A new image opens fitted. Among those already seen the zoom is kept, so that they can be compared."""
        if image.is_new:
            self.view.fit()
        self.images.selected, self.images.wanted, image.is_new = image, None, False
        self.view.layer, self.inspection.passes, self.changed = None, (), True
        if (against := self.compare.against) and against.follows_a:
            self.compare.against = against.with_image(image)
        self.timing.frame_ms.clear()

    def choose_layout(self, layout: Layout) -> None:
        self.view.layout = layout
        self.inspect(None)

    def choose_pass(self, layer: str | None) -> None:
        self.view.layer, self.inspection.passes_are_current = layer, False
        self.inspect(None)

    def inspect(self, layer: str | None) -> None:
        if (layer is None) != (self.inspection.network_layer is None):
            self.view.fit()
        self.inspection.network_layer, self.inspection.network_channel = layer, None
