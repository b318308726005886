"""OIDN's two U-Nets, a line a layer. Each layer reads the one above it; the widths come from the weights file."""

from dataclasses import dataclass

INPUT = "input"


@dataclass(frozen=True)
class Conv:
    """A 3x3 convolution and a ReLU."""

    name: str
    pool: bool = False  # then halve the size, by a 2x2 maximum
    skip: str | None = None  # first double the size, and append that layer's channels


@dataclass(frozen=True)
class Architecture:
    layers: tuple[Conv, ...]
    tile_overlap_px: int  # half the receptive field, rounded up to a multiple of 16


UNET = Architecture(
    (
        Conv("enc_conv0"),
        Conv("enc_conv1", pool=True),
        Conv("enc_conv2", pool=True),
        Conv("enc_conv3", pool=True),
        Conv("enc_conv4", pool=True),
        Conv("enc_conv5a"),
        Conv("enc_conv5b"),
        Conv("dec_conv4a", skip="enc_conv3"),
        Conv("dec_conv4b"),
        Conv("dec_conv3a", skip="enc_conv2"),
        Conv("dec_conv3b"),
        Conv("dec_conv2a", skip="enc_conv1"),
        Conv("dec_conv2b"),
        Conv("dec_conv1a", skip=INPUT),
        Conv("dec_conv1b"),
        Conv("dec_conv0"),
    ),
    tile_overlap_px=96,
)

LARGE_UNET = Architecture(
    (
        Conv("enc_conv1a"),
        Conv("enc_conv1b", pool=True),
        Conv("enc_conv2a"),
        Conv("enc_conv2b", pool=True),
        Conv("enc_conv3a"),
        Conv("enc_conv3b", pool=True),
        Conv("enc_conv4a"),
        Conv("enc_conv4b", pool=True),
        Conv("enc_conv5a"),
        Conv("enc_conv5b"),
        Conv("dec_conv4a", skip="enc_conv3b"),
        Conv("dec_conv4b"),
        Conv("dec_conv3a", skip="enc_conv2b"),
        Conv("dec_conv3b"),
        Conv("dec_conv2a", skip="enc_conv1b"),
        Conv("dec_conv2b"),
        Conv("dec_conv1a", skip=INPUT),
        Conv("dec_conv1b"),
        Conv("dec_conv1c"),
    ),
    tile_overlap_px=112,
)
