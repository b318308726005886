"""Blends one denoised beauty with the same beauty in the frames around it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...gpu.neighbours import SequenceFrame, blend_neighbours, prepare_frame
from ...gpu.transfer import Image, srgb_decode, srgb_encode
from ..frame import Frame, Rect
from ..images.assembly import move_to_window
from .align import Features, Link, Side
from .vector_conventions import Vectors


@dataclass(frozen=True, eq=False)
class Blendable:
    """All that blending needs of a beauty. It lies on a canvas that holds the display window, since a renderer may
    crop each frame's data window to what it shows."""

    prepared: SequenceFrame
    side: Side
    window: Rect
    canvas: Rect
    srgb: bool
    black: NDArray[np.intp]  # the pixels that hold no light at all, and must get none from their neighbours

    @staticmethod
    def of(frame: Frame, denoised: Image, vectors: Vectors | None, threads: int | None) -> "Blendable":
        window = frame.geometry.data_window or Rect(0, 0, frame.width, frame.height)
        canvas = _around(window, frame.geometry.display_window or window)

        def placed(pixels: Image) -> Image:
            return move_to_window(pixels, window, canvas)

        noisy, clean = (placed(srgb_decode(each) if frame.encoding.srgb else each) for each in (frame.color, denoised))
        guides = {role: placed(frame.buffers[role].array()) for role in frame.guides}
        if vectors:
            vectors = replace(vectors, fields=tuple(map(placed, vectors.fields)))
        prepared = prepare_frame(noisy, clean, guides.get("albedo"), guides.get("normal"), threads=threads)
        black = np.flatnonzero(denoised[..., 1] == 0)
        black = black[~denoised.reshape(-1, 3)[black].any(axis=1)]
        side = Side(Features.of(clean, guides.get("albedo"), guides.get("normal")), vectors)
        return Blendable(prepared, side, window, canvas, frame.encoding.srgb, black)


Step = tuple[Link, Blendable]  # to the next frame outward, and that frame


def blend(own: Blendable, before: Sequence[Step], after: Sequence[Step], threads: int | None) -> Image:
    """Encoded as the frame's colour is."""
    earlier = [
        replace(frame.prepared, to_previous=outward.backward if outward else None)
        for frame, outward in _with_links(own, before)
    ]
    later = [
        replace(frame.prepared, to_next=outward.forward if outward else None)
        for frame, outward in _with_links(own, after)
    ]
    centre = replace(earlier[0], to_next=later[0].to_next)
    color = move_to_window(blend_neighbours(centre, earlier[1:], later[1:], threads=threads), own.canvas, own.window)
    color.reshape(-1, 3)[own.black] = 0
    return srgb_encode(color) if own.srgb else color


def _with_links(own: Blendable, steps: Sequence[Step]) -> list[tuple[Blendable, Link | None]]:
    return list(zip([own, *(frame for _, frame in steps)], [*(link for link, _ in steps), None], strict=True))


def _around(first: Rect, second: Rect) -> Rect:
    left, top = min(first.x, second.x), min(first.y, second.y)
    right = max(first.x + first.width, second.x + second.width)
    return Rect(left, top, right - left, max(first.y + first.height, second.y + second.height) - top)
