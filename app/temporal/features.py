"""What two frames are compared by: grey pictures of their guides, in which lighting and most noise play no part."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...gpu.transfer import Image

Grey = NDArray[np.uint8]

# Uneven, so that two colours or directions seldom become one grey.
_ALBEDO_WEIGHTS = np.array([0.33, 0.5, 0.17], np.float32)
_NORMAL_WEIGHTS = np.array([0.36, 0.3, 0.18], np.float32)
_BLOCK_PX = 12
_FAINTEST_CHANGE = 2.0  # grey levels
_SMALLEST_SHIFT_PX = 0.3
# Noise along an edge now and then looks like a shift.
_FEWEST_BLOCKS, _SMALLEST_SHARE = 3, 0.004


@dataclass(frozen=True, eq=False)
class Features:
    planes: dict[str, Grey]

    @staticmethod
    def of(denoised: Image, albedo: Image | None, normal: Image | None) -> "Features":
        """`denoised` is linear. It stands in for guides that this frame or its neighbour lacks."""
        with np.errstate(all="ignore"):
            light = denoised @ _ALBEDO_WEIGHTS
            typical = float(np.mean(light[::4, ::4])) or 1.0
            planes = {"color": np.sqrt(light / (light + 2 * typical))}
            if albedo is not None:
                planes["albedo"] = np.sqrt(np.minimum(albedo, 1) @ _ALBEDO_WEIGHTS)
            if normal is not None:
                planes["normal"] = normal @ _NORMAL_WEIGHTS + 0.5
            return Features({name: _grey(plane) for name, plane in planes.items()})

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes["color"].shape

    def shared_with(self, other: "Features") -> list[Grey]:
        guides = [self.planes[name] for name in ("albedo", "normal") if name in self.planes and name in other.planes]
        return guides if len(guides) == 2 else [*guides, self.planes["color"]]

    def mixed(self, other: "Features") -> Grey:
        """One picture of all that the two frames have in common."""
        planes = self.shared_with(other)
        return np.asarray(sum(plane.astype(np.uint16) for plane in planes) // len(planes), np.uint8)

    def smoothed(self, other: "Features") -> Image:
        """(planes, H, W), each the mean of 3x3 pixels: a fetch between noisy pixels would look like a better match."""
        planes = np.pad(np.stack(self.shared_with(other)), ((0, 0), (1, 1), (1, 1)), "edge").astype(np.uint16)
        rows = planes[:, :-2] + planes[:, 1:-1] + planes[:, 2:]
        return np.asarray((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) * np.float32(1 / 9), np.float32)


def _grey(plane: Image) -> Grey:
    return np.asarray(np.fmin(np.fmax(plane * 255 + 0.5, 0), 255)).astype(np.uint8)


def picture_moves(first: Image, second: Image) -> bool:
    """Whether a shift explains the change in some blocks of two smoothed pictures. It explains no noise, and no cut."""
    while min(first.shape[1:]) >= _BLOCK_PX + 2:
        shifted = _shifted_blocks(first, second)
        if shifted.sum() >= max(_FEWEST_BLOCKS, _SMALLEST_SHARE * shifted.size):
            return True
        first, second = _halved(first), _halved(second)
    return False


def _halved(planes: Image) -> Image:
    rows = planes[:, :-1:2] + planes[:, 1::2]
    return np.asarray((rows[..., :-1:2] + rows[..., 1::2]) / 4)


def _shifted_blocks(first: Image, second: Image) -> NDArray[np.bool_]:
    """One step of Lucas and Kanade's method in each block."""
    both, change = first + second, (second - first)[:, 1:-1, 1:-1]
    x, y = (
        np.asarray((both[:, 1:-1, 2:] - both[:, 1:-1, :-2]) / 4),
        np.asarray((both[:, 2:, 1:-1] - both[:, :-2, 1:-1]) / 4),
    )
    rows, columns = (side // _BLOCK_PX for side in change.shape[1:])
    dx, dy, dt = (
        values[:, : rows * _BLOCK_PX, : columns * _BLOCK_PX].reshape(-1, rows, _BLOCK_PX, columns, _BLOCK_PX)
        for values in (x, y, change)
    )
    xx, xy, yy, xt, yt, tt = (
        np.einsum("pricj,pricj->rc", a, b).astype(np.float64)
        for a, b in ((dx, dx), (dx, dy), (dy, dy), (dx, dt), (dy, dt), (dt, dt))
    )
    damping = 0.02 * (xx + yy) + 1  # along a straight edge, no shift can be seen
    xx, yy = np.asarray(xx + damping), np.asarray(yy + damping)
    u, v = (yy * xt - xy * yt) / (xx * yy - xy**2), (xx * yt - xy * xt) / (xx * yy - xy**2)
    explained = u * xt + v * yt > 0.7 * tt
    return np.asarray(explained & (tt > (_FAINTEST_CHANGE * _BLOCK_PX) ** 2) & (np.hypot(u, v) > _SMALLEST_SHIFT_PX))
