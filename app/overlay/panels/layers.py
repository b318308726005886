"""The network's layers with their times, under a picture of it. Clicking one shows its feature maps."""

from itertools import accumulate

from ....gpu.models import BEST
from ....gpu.network import Layer, padded_px
from ...state.layer_times import TEMPORAL, WHOLE_CALL, TypicalTime
from ...state.results import ModelInfo, Result
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui
from .unet import draw_unet, time_color

_WIDTHS_PX = {"ms": 42, "±": 37, "share": 40, "GFLOP/s": 56}  # the output's column has the rest
_HEADINGS = ["output", *_WIDTHS_PX]
_Times = dict[str, TypicalTime]
_Edges = list[float | None]
_ROW_GAP_PX = 2
_KERNEL_NAMES = {"own": "Run by grainless's own kernel", "cudnn": "Run by cuDNN"}
_TIMES_TO_COME = "The layers' times come with the next frames."
_NO_TIMES = "This backend gives no per-layer times, only the total."


def _milliseconds(time_ms: float) -> str:
    return f"{time_ms:.{3 if time_ms < 0.1 else 2 if time_ms < 100 else 0}f}"


def _rate(multiply_adds: float, time_ms: float) -> str:
    return f"{2 * multiply_adds / time_ms / 1e6:.0f}" if time_ms > 0 else ""


def _edges(ui: Ui, result: Result, layers: tuple[Layer, ...]) -> _Edges:
    """Each column's right edge. In a narrow panel the share has none, since the bars show it too."""
    names_px = max(ui.width_of(f"{layer.name} {_shape(layer, result)}") for layer in layers if not layer.out_level)
    has_share = names_px + ui.px(sum(_WIDTHS_PX.values())) <= ui.room_px
    widths_px = [ui.px(width) * (has_share or name != "share") for name, width in _WIDTHS_PX.items()]
    first = imgui.get_cursor_screen_pos()[0] + ui.room_px - sum(widths_px) - 1
    return [
        first,
        *(first + end if width else None for end, width in zip(accumulate(widths_px), widths_px, strict=True)),
    ]


def _cells(ui: Ui, y: float, edges: _Edges, cells: list[str], color: theme.Color = theme.TEXT) -> None:
    for edge, cell in zip(edges, cells, strict=False):
        if edge is not None:
            ui.write(edge, y, cell, color, align=1)


def _details(ui: Ui, state: ViewerState, layer: Layer) -> None:
    filters = "×".join(map(str, layer.weight.shape))  # noqa: RUF001
    ui.text(f"Filters {filters}, {layer.parameter_count:,} parameters", theme.ACCENT)
    reads = f"{layer.source} upsampled, and {layer.skip}" if layer.skip else layer.source
    ui.text(f"Reads {reads}{'; then 2x2 max pool' * layer.pool}", theme.MUTED)
    imgui.set_next_item_width(-1)
    channel = -1 if state.inspection.network_channel is None else state.inspection.network_channel
    text = "All channels (drag for one)" if channel < 0 else "Channel %d"
    channel = min(imgui.slider_int("##channel", channel, -1, layer.out_channels - 1, text)[1], layer.out_channels - 1)
    ui.mark("channel")
    state.inspection.network_channel = channel if channel >= 0 else None


def _shape(layer: Layer, result: Result) -> str:
    width, height = (padded_px(side) >> layer.out_level for side in (result.frame.width, result.frame.height))
    return f"{width}×{height}×{layer.out_channels}"  # noqa: RUF001


def _time_cells(time: TypicalTime) -> list[str]:
    has_spread = time.spread_ms is not None and time.median_ms > 0
    return [_milliseconds(time.median_ms), f"{(time.spread_ms or 0) / time.median_ms:.0%}" if has_spread else ""]


def _toggle(state: ViewerState, layer: Layer) -> None:
    state.inspect(None if layer.name == state.inspection.network_layer else layer.name)


def _rows(ui: Ui, state: ViewerState, result: Result, info: ModelInfo, times: _Times, edges: _Edges) -> None:
    pixels, layers = padded_px(result.frame.width) * padded_px(result.frame.height), info.network.layers
    medians_ms = [times[layer.name].median_ms for layer in layers if layer.name in times]
    total_ms, slowest_ms = sum(medians_ms), max(medians_ms, default=0)
    room_px, canvas = ui.room_px, imgui.get_window_draw_list()
    for layer in layers:
        (x, y), time, cells = imgui.get_cursor_screen_pos(), times.get(layer.name), [_shape(layer, result)]
        if time and total_ms > 0:
            share = time.median_ms / slowest_ms
            canvas.add_rect_filled(x, y, x + room_px * share, y + imgui.get_font_size(), packed(time_color(share), 0.2))
            rate = _rate(layer.multiply_adds_per_px * pixels, time.median_ms)
            cells += [*_time_cells(time), f"{time.median_ms / total_ms:.0%}", rate]
        is_open, kernel = layer.name == state.inspection.network_layer, info.layer_kernels.get(layer.name)
        if ui.row(layer.name, layer.name, selected=is_open, color=theme.GOOD if kernel == "own" else theme.TEXT):
            _toggle(state, layer)
        ui.tip(_KERNEL_NAMES.get(kernel or "", ""))
        _cells(ui, y, edges, cells)
        if is_open:
            _details(ui, state, layer)


def _totals(ui: Ui, result: Result, info: ModelInfo, times: _Times, edges: _Edges) -> None:
    if time := times.get(TEMPORAL):
        _cells(ui, imgui.get_cursor_screen_pos()[1], edges, ["", *_time_cells(time)])
        ui.text(TEMPORAL)
    if not (time := times.get(WHOLE_CALL)):
        return
    multiply_adds = info.network.multiply_adds_per_px * padded_px(result.frame.width) * padded_px(result.frame.height)
    rate = "" if info.quality == BEST else _rate(multiply_adds, time.median_ms)  # its call runs more networks than this
    _cells(ui, imgui.get_cursor_screen_pos()[1], edges, ["", *_time_cells(time), "", rate], theme.ACCENT)
    ui.text(WHOLE_CALL, theme.ACCENT)
    ui.tip("With exposure, input and output. GFLOP/s counts the operations of a direct convolution.")
    if kernels := list(info.layer_kernels.values()):
        own = kernels.count("own")
        ui.text(f"Kernels: {own} own (green), {len(kernels) - own} cuDNN", theme.MUTED)
    if info.network.layers[0].name not in times:
        ui.text(_TIMES_TO_COME if kernels else _NO_TIMES, theme.MUTED, wrap=True)


def draw_layers(ui: Ui, state: ViewerState) -> None:
    result = state.result
    if result is None or (info := result.info) is None:
        return
    rolling = state.timing.layer_times(result)
    times = rolling.typical()
    with ui.small():
        pointed, is_clicked = draw_unet(ui, info.network, times, state.inspection.network_layer)
        if pointed:
            took = f", {_milliseconds(times[pointed.name].median_ms)} ms" if pointed.name in times else ""
            ui.tooltip(f"{pointed.name}: {_shape(pointed, result)}{took}\nClick for its feature maps.")
            if is_clicked:
                _toggle(state, pointed)
        edges = _edges(ui, result, info.network.layers)
        with imgui.styled(imgui.STYLE_ITEM_SPACING, (0, ui.px(_ROW_GAP_PX))):
            _cells(ui, imgui.get_cursor_screen_pos()[1], edges, _HEADINGS, theme.MUTED)
            ui.text(f"median of {rolling.frames}" if rolling.frames > 1 else "one frame", theme.MUTED)
            ui.tip("Each time is the median of the last frames, and ± is half the range of their middle half.")
            _rows(ui, state, result, info, times, edges)
            _totals(ui, result, info, times, edges)
