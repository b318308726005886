"""The packets that tevclient cannot send."""

import struct


def framed(body):
    return struct.pack("<I", len(body) + 4) + body


def texts(*names):
    return b"".join(name.encode() + b"\0" for name in names)


def update_channel(name, channel, x, y, plane):
    """Type 3, which pbrt-v4 sends."""
    return framed(b"\3\0" + texts(name, channel) + struct.pack("<4i", x, y, *plane.shape[::-1]) + plane.tobytes())


def _head(kind, name, channels, x, y, width, height):
    counted = struct.pack("<i", len(channels)) + texts(*channels)
    return bytes([kind, 0]) + texts(name) + counted + struct.pack("<4i", x, y, width, height)


def update_planar(name, channels, x, y, planes):
    return framed(_head(5, name, channels, x, y, planes.shape[2], planes.shape[1]) + planes.tobytes())


def update_strided(name, channels, size, offsets, strides, values):
    layout = struct.pack(f"<{2 * len(channels)}q", *offsets, *strides)
    return framed(_head(6, name, channels, 0, 0, *size) + layout + values.tobytes())
