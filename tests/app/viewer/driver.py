"""Works a viewer as a person would: real keys and mouse through xdotool, and the window's pixels."""

import logging
import os
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import accumulate
from unittest import mock

import numpy as np
import OpenImageIO as oiio

from grainless.app.state import geometry
from grainless.gpu.transfer import srgb_encode

PATIENCE_S = 45


@contextmanager
def virtual_display(size="1400x900", *arguments):
    """Xvfb on a display number that it finds free."""
    reading, writing = os.pipe()
    command = ["Xvfb", "-displayfd", str(writing), "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"]
    server = subprocess.Popen([*command, *arguments], pass_fds=[writing], stderr=subprocess.DEVNULL)
    os.close(writing)
    try:
        with os.fdopen(reading) as pipe:
            number = pipe.readline().strip()
        assert number, "Xvfb did not start"
        yield f":{number}"
    finally:
        server.terminate()
        server.wait()


def write_exr(path, color, albedo=None, normal=None, *, alpha=None, origin=(0, 0), display=None, **more):
    layers = {"": (color, "RGB"), "albedo.": (albedo, "RGB"), "normal.": (normal, "XYZ")}
    layers |= {f"{name}.": (pixels, "RGB") for name, pixels in more.items()}
    channels = {
        prefix + letter: pixels[..., index]
        for prefix, (pixels, letters) in layers.items()
        if pixels is not None
        for index, letter in enumerate(letters)
    }
    channels |= {} if alpha is None else {"A": alpha}
    spec = oiio.ImageSpec(color.shape[1], color.shape[0], len(channels), "float")
    spec.channelnames, spec.alpha_channel = tuple(channels), -1 if alpha is None else len(channels) - 1
    spec.x, spec.y = origin
    spec.full_width, spec.full_height = display or (spec.width, spec.height)
    output = oiio.ImageOutput.create("exr")
    assert output.open(str(path), spec) and output.write_image(np.dstack(list(channels.values())).astype(np.float32))
    output.close()
    return path


def flat(value, height=24, width=32):
    return np.full((height, width, 3), value, np.float32)


def bytes_of(linear):
    return srgb_encode(np.clip(linear, 0, 1).astype(np.float32)) * 255


def assert_shows(seen, expected, tolerance=1.5):
    assert np.abs(np.asarray(seen, np.float32) - expected).max() <= tolerance


class Driver:
    def __init__(self, loop, caplog):
        self.loop, self.state, self.surface, self._caplog = loop, loop.state, loop.surface, caplog

    @property
    def reports(self):
        """The warnings and errors that a terminal would show."""
        told = (record for record in self._caplog.records if record.name != "grainless.window")
        return [record.getMessage() for record in told if record.levelno >= logging.WARNING]

    def until(self, condition):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            assert time.monotonic() < deadline_s, f"gave up waiting; messages: {self.state.messages}"
            self.loop.step()
        return value

    def settle(self):
        self.loop.step()
        self.loop.step()
        self.until(lambda: self.loop.screen.is_settled and not self.state.requests)

    def denoised(self, name=None):
        def is_ready():
            state = self.state
            is_shown = state.is_complete and not state.images.wanted
            return is_shown and name in (None, state.images.selected.name) and state.result

        self.loop.step()
        return self.until(is_ready)

    def frames(self, count):
        target = self.state.timing.counters.denoised + count
        self.until(lambda: self.state.timing.counters.denoised >= target)

    def xdotool(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], check=True)
        self.settle()

    def key(self, *keys):
        self.xdotool("key", "--delay", 2, *keys)

    def type(self, text):
        self.xdotool("type", "--delay", 2, text)

    def move(self, x, y):
        self.xdotool("mousemove", int(x), int(y))

    def control(self, name):
        ui = self.loop.screen.overlay.ui
        return self.until(lambda: not ui.is_resizing and ui.controls.get(name))

    def click(self, name, across=0.5):
        box = self.control(name)
        self.xdotool("mousemove", int(box.x + box.width * across), int(box.middle[1]), "click", 1)

    def choose(self, name, option):
        self.click(name)
        self.click(f"{name}: {option}")

    def pick(self, path):
        """An entry of the menus, such as "View/Tone/Reset"."""
        menu = re.match(r"File/Open recent(?=/)|.*(?=/)", path)[0]
        for parent in accumulate(menu.split("/"), "{}/{}".format):
            self.click(f"menu {parent}")
        self.click(path)

    def drag(self, start, end, button=1):
        self.xdotool("mousemove", *map(int, start), "mousedown", button, "mousemove", *map(int, end), "mouseup", button)

    def enter_path(self, path):
        self.until(lambda: "path" in self.loop.screen.overlay.ui.controls)
        self.key("ctrl+a")
        self.type(path)
        self.key("Return")

    def drop(self, *paths):
        self.surface.on_drop(list(map(os.fsencode, paths)))
        self.settle()

    @property
    def panes(self):
        return geometry.panes(self.state)

    @property
    def text(self):
        self.loop.screen.screenshot()
        return "\n".join(self.loop.screen.overlay.ui.texts)

    def place(self, column, row, pane=0):
        """The screen position of the middle of an image pixel."""
        found = self.panes[pane]
        return found.data.x + (column + 0.5) * found.zoom, found.data.y + (row + 0.5) * found.zoom

    def pixel(self, column, row, pane=0):
        x, y = self.place(column, row, pane)
        return self.loop.screen.screenshot()[int(y), int(x)]

    def picture(self, pane=0):
        """What the screen shows at each image pixel, with a renderer's pixels drawn as squares too."""
        frame = self.state.frame
        x, y = self.place(np.arange(frame.width), np.arange(frame.height), pane)
        with mock.patch("grainless.app.viewer.display.canvas._is_smooth", return_value=False):
            return self.loop.screen.screenshot()[np.ix_(y.astype(int), x.astype(int))]


def write_shot(folder, numbers):
    """Flat frames, each of a tenth of its number."""
    folder.mkdir()
    for number in numbers:
        write_exr(folder / f"f.{number:04}.exr", flat(number / 10))
    return folder
