"""The network's layers with their times. Clicking one shows its feature maps."""

from ....gpu.models import BEST
from ....gpu.network import Layer, padded_px
from ...state.results import Result
from ...state.viewer import ViewerState
from .. import theme
from ..binding import imgui
from ..theme import packed
from ..widgets import Ui

# Each column's right edge, as a share of the width.
_COLUMNS = {"output": 0.53, "ms": 0.68, "share": 0.815, "GFLOP/s": 0.995}
_ROW_GAP_PX = 2
_KERNEL_NAMES = {"own": "Run by grainless's own kernel", "cudnn": "Run by cuDNN"}
_TIMES_TO_COME = "The layers' times come with the next frames."
_NO_TIMES = "This backend gives no per-layer times, only the total."


def _milliseconds(time_ms: float) -> str:
    return f"{time_ms:.{3 if time_ms < 0.1 else 2 if time_ms < 100 else 0}f}"


def _rate(multiply_adds: float, time_ms: float) -> str:
    return f"{2 * multiply_adds / time_ms / 1e6:.0f}" if time_ms > 0 else ""


def _cells(ui: Ui, at: tuple[float, float], width_px: float, cells: list[str], color: theme.Color = theme.TEXT) -> None:
    x, y = at
    for share, cell in zip(_COLUMNS.values(), cells, strict=False):
        ui.write(x + share * width_px, y, cell, color, align=1)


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


def _rows(ui: Ui, state: ViewerState, result: Result, layers: tuple[Layer, ...]) -> None:
    width, height = padded_px(result.frame.width), padded_px(result.frame.height)
    total_ms, slowest_ms = sum(result.layer_ms.values()), max(result.layer_ms.values(), default=0)
    room_px, canvas = ui.room_px, imgui.get_window_draw_list()
    for layer in layers:
        (x, y), time_ms = imgui.get_cursor_screen_pos(), result.layer_ms.get(layer.name)
        cells = [f"{width >> layer.out_level}×{height >> layer.out_level}×{layer.out_channels}"]  # noqa: RUF001
        if time_ms is not None and total_ms > 0:
            bar_px = room_px * time_ms / slowest_ms
            canvas.add_rect_filled(x, y, x + bar_px, y + imgui.get_font_size() + 1, packed(theme.ACCENT_FAINT))
            rate = _rate(layer.multiply_adds_per_px * width * height, time_ms)
            cells += [_milliseconds(time_ms), f"{time_ms / total_ms:.0%}", rate]
        is_open = layer.name == state.inspection.network_layer
        kernel = result.info.layer_kernels.get(layer.name) if result.info else None
        if ui.row(layer.name, layer.name, selected=is_open, color=theme.GOOD if kernel == "own" else theme.TEXT):
            state.inspect(None if is_open else layer.name)
        ui.tip(_KERNEL_NAMES.get(kernel or "", ""))
        _cells(ui, (x, y), room_px, cells)
        if is_open:
            _details(ui, state, layer)


def draw_layers(ui: Ui, state: ViewerState) -> None:
    result = state.result
    if result is None or result.info is None:
        return
    network = result.info.network
    imgui.dummy(0, 0)
    with ui.small(), imgui.styled(imgui.STYLE_ITEM_SPACING, (0, ui.px(_ROW_GAP_PX))):
        _cells(ui, imgui.get_cursor_screen_pos(), ui.room_px, list(_COLUMNS), theme.MUTED)
        ui.text("layer (click one)", theme.MUTED)
        _rows(ui, state, result, network.layers)
        if result.temporal_ms is not None:
            _cells(ui, imgui.get_cursor_screen_pos(), ui.room_px, ["", _milliseconds(result.temporal_ms)])
            ui.text("temporal")
        if result.denoise_ms is not None:
            pixels = padded_px(result.frame.width) * padded_px(result.frame.height)
            is_best = result.info.quality == BEST  # its call runs more networks than this one
            cells = [
                "",
                _milliseconds(result.denoise_ms),
                "",
                "" if is_best else _rate(network.multiply_adds_per_px * pixels, result.denoise_ms),
            ]
            _cells(ui, imgui.get_cursor_screen_pos(), ui.room_px, cells, theme.ACCENT)
            ui.text("whole call", theme.ACCENT)
            ui.tip("With exposure, input and output. GFLOP/s counts the operations of a direct convolution.")
            if kernels := list(result.info.layer_kernels.values()):
                own = kernels.count("own")
                ui.text(f"Kernels: {own} own (green), {len(kernels) - own} cuDNN", theme.MUTED)
            if not result.layer_ms:
                ui.text(_TIMES_TO_COME if kernels else _NO_TIMES, theme.MUTED, wrap=True)
