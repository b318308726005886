"""The user's overrides of what the reader would choose."""

from dataclasses import dataclass, replace

TRANSFERS = ("hdr", "linear", "srgb")
WRAPS = ("x", "y", "xy", "none")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader."""

    color: str | None = None  # a layer
    albedo: str | None = None  # a layer, a file or "none"
    normal: str | None = None
    transfer: str | None = None  # one of TRANSFERS
    signed: bool = False  # negative colour is no fault, as in a directional lightmap
    wrap: str | None = None  # one of WRAPS
    is_color_found: bool = False  # `color` is a further beauty that the batch found, and not the user's choice

    def __post_init__(self) -> None:
        if self.transfer is not None and self.transfer not in TRANSFERS:
            raise ValueError(f"transfer must be one of {', '.join(TRANSFERS)}, not {self.transfer!r}")

    def without(self, guide: str) -> "ReadOptions":
        return replace(self, albedo="none") if guide == "albedo" else replace(self, normal="none")


AUTOMATIC = ReadOptions()
