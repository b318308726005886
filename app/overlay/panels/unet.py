"""The U-Net as a picture. A block's height is its tensor's size, its width the channels, and its colour its time."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise

from ....gpu.network import INPUT, Layer, Network
from ...state.geometry import Box
from ...state.layer_times import TypicalTime
from .. import theme
from ..binding import imgui
from ..theme import Color, packed
from ..widgets import Ui

HEIGHT_PX = 80
_TALLEST, _SHRINKING = 0.44, 0.72  # of the height; and from one level to the next, since halving would leave specks
_BLOCKS_SHARE = 0.68  # of the width, with the gaps between them in the rest
_RAMP = ((0.20, 0.33, 0.55), (0.33, 0.68, 1.0), (0.98, 0.85, 0.45), (1.0, 0.5, 0.25))


def time_color(share: float) -> Color:
    """From blue for no time to orange for the slowest layer's."""
    place = min(max(share, 0), 1) * (len(_RAMP) - 1)
    below = min(int(place), len(_RAMP) - 2)
    red, green, blue = (
        low + (high - low) * (place - below) for low, high in zip(*_RAMP[below : below + 2], strict=True)
    )
    return red, green, blue, 1.0


def _blocks(network: Network, room: Box) -> dict[str, Box]:
    """By the tensors' names, the input's too."""
    tensors = {INPUT: (0, network.in_channels)} | {
        each.name: (each.out_level, each.out_channels) for each in network.layers
    }
    widths = [math.sqrt(channels) for _, channels in tensors.values()]
    widths_px = [width / sum(widths) * room.width * _BLOCKS_SHARE for width in widths]
    gap_px, deepest = room.width * (1 - _BLOCKS_SHARE) / (len(widths) - 1), max(level for level, _ in tensors.values())
    lefts = accumulate((width_px + gap_px for width_px in widths_px), initial=room.x)
    blocks = {}
    for (name, (level, _)), left, width_px in zip(tensors.items(), lefts, widths_px, strict=False):
        height_px = room.height * _TALLEST * _SHRINKING**level
        top = room.y + (room.height - height_px) * level / max(deepest, 1)
        blocks[name] = Box(round(left), round(top), max(round(width_px), 2), round(height_px))
    return blocks


def _wires(ui: Ui, network: Network, blocks: dict[str, Box]) -> None:
    canvas = imgui.get_window_draw_list()
    for before, after in pairwise(blocks.values()):
        canvas.add_line(before.right, before.middle[1], after.x, after.middle[1], packed(theme.MUTED, 0.7), ui.px(1))
    for layer in (layer for layer in network.layers if layer.skip):
        start, end = blocks[str(layer.skip)], blocks[layer.name]
        # The input's passes above the first blocks, which are in its way.
        y = start.y - ui.px(3) if layer.skip == INPUT else start.y + ui.px(2)
        ui.curve([(start.middle[0], start.y), (start.middle[0], y), (end.middle[0], y), end.middle], theme.LINE)


def draw_unet(
    ui: Ui, network: Network, times: Mapping[str, TypicalTime], chosen: str | None
) -> tuple[Layer | None, bool]:
    """Gives the layer under the pointer, and whether it was clicked."""
    well, canvas = ui.well("network", ui.px(HEIGHT_PX)), imgui.get_window_draw_list()
    is_hovered, is_clicked, inset_px = imgui.is_item_hovered(), imgui.is_item_clicked(0), ui.px(8)
    blocks = _blocks(
        network, Box(well.x + inset_px, well.y + inset_px, well.width - 2 * inset_px, well.height - 2 * inset_px)
    )
    pointer_x = imgui.get_mouse_pos()[0]
    pointed = (
        min(network.layers, key=lambda layer: abs(blocks[layer.name].middle[0] - pointer_x)) if is_hovered else None
    )
    slowest_ms = max((times[layer.name].median_ms for layer in network.layers if layer.name in times), default=0)
    _wires(ui, network, blocks)
    for name, box in blocks.items():
        color = time_color(times[name].median_ms / slowest_ms) if name in times and slowest_ms else theme.MUTED
        canvas.add_rect_filled(box.x, box.y, box.right, box.bottom, packed(color))
        if name in (chosen, pointed and pointed.name):
            out = ui.px(2)
            canvas.add_rect(
                box.x - out, box.y - out, box.right + out, box.bottom + out, packed(theme.TEXT), thickness=ui.px(1)
            )
        ui.controls[f"block {name}"] = box
    if slowest_ms:
        y = well.bottom - imgui.get_font_size() - ui.px(4)
        ui.write(well.x + inset_px, y, "quick", time_color(0.25))
        ui.write(well.right - inset_px, y, "slow", time_color(1), align=1)
    return pointed, bool(is_clicked)
