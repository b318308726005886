"""The two sides of every layout, the reference, and the errors between them."""

from dataclasses import dataclass, field, replace

from ..frame import Frame
from ..picture import Picture
from .images import OpenImage
from .results import Result


@dataclass(eq=False)
class Against:
    """Side B, once the user has chosen one. Side A is always the selected image."""

    image: OpenImage
    quality: str | None = None  # or AUTO; None: as side A
    a_is_denoised: bool = True
    b_is_denoised: bool = True
    result: Result | None = None
    absence: str | None = None  # why it has no frame to set beside A's
    follows_a: bool = False  # two qualities are compared, on whichever image is selected
    is_busy: bool = False  # its picture is about to be replaced by one with other settings

    def with_image(self, image: OpenImage) -> "Against":
        return replace(self, image=image, result=None, absence=None)


@dataclass(frozen=True)
class Side:
    result: Result | None
    is_denoised: bool
    problem: str | None = None  # why nothing is drawn

    @property
    def frame(self) -> Frame | None:
        return self.result.frame if self.result else None

    @property
    def picture(self) -> Picture | None:
        """Until the first result the noisy frame stands in, under a caption that says so."""
        if self.result is None or self.problem:
            return None
        return (self.is_denoised and self.result.denoised) or self.result.frame.buffers["color"]

    @property
    def is_ready(self) -> bool:
        return self.picture is not None and not (self.is_denoised and self.result and self.result.denoised is None)

    def as_frame(self) -> Frame:
        """What it shows, as a frame that another thread may read."""
        assert self.result is not None and self.picture is not None
        frame = self.result.frame
        others = dict.fromkeys(frame.buffers.keys() - {"color", "alpha"})
        return frame.with_arrays(color=self.picture.array(), **others)


@dataclass(frozen=True, eq=False)
class Scores:
    """The figures of `grainless compare`."""

    identical: bool
    psnr_db: float | None  # None: the same on a plain sRGB display
    rel_mse: float
    flip: float | None
    hdr_flip: float | None
    error_map: Picture | None


@dataclass(frozen=True, eq=False)
class Measurement:
    subject: tuple[object, ...]  # the images, settings and reference that it belongs to
    has_hdr_flip: bool  # that was asked for
    sides: tuple[Scores | None, Scores | None]  # with no reference, A against B and None


@dataclass(frozen=True)
class ErrorPoint:
    samples: int
    noisy_db: float | None
    denoised_db: float | None


@dataclass
class Compare:
    against: Against | None = None
    reference: Frame | None = None
    peek_reference: bool = False
    error_map: bool = False
    measurement: Measurement | None = None
    error_curve: list[ErrorPoint] = field(default_factory=list)
