"""Runs the viewer through many frames of random switching, and watches for anything that grows."""

import gc
import logging
import random
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import psutil
from OpenGL import GL

from grainless.app.images.formats.encoder import encode
from grainless.app.images.formats.view_transforms import PLAIN_VIEW, ColorView
from grainless.app.sources.source import Renders
from grainless.app.sources.tev.address import parse_address
from grainless.app.state.actions import Action
from grainless.app.state.commands import toggle_temporal
from grainless.app.state.side_choice import NOISY, choose_side
from grainless.app.state.view import Layout
from grainless.app.state.viewer import ViewerState
from grainless.app.viewer.loop import Loop
from grainless.weights.errors import GrainlessError

CHECKPOINTS = 10
MEMORY_ALLOWANCE_MB = 48.0
RENDER_SIZES = ((96, 54), (64, 64), (17, 3), (128, 72))
WINDOW_SIZES = ((800, 450), (640, 480), (333, 201), (960, 540))
_SPARE_NAMES = 256
_MOST_STEPS_A_FRAME = 3000
_STREAM = b"soak stream\0"


@dataclass(frozen=True)
class Checkpoint:
    frames: int
    switches: int
    memory_mb: float
    threads: int
    gl_objects: dict[str, int]


def count_gl_objects() -> dict[str, int]:
    """Asks the driver about every name that it can have handed out, so that no owner can hide a leak."""
    texture, buffer, framebuffer, array = (
        int(make(1)) for make in (GL.glGenTextures, GL.glGenBuffers, GL.glGenFramebuffers, GL.glGenVertexArrays)
    )
    program = int(GL.glCreateProgram())
    GL.glDeleteTextures([texture])
    GL.glDeleteBuffers(1, [buffer])
    GL.glDeleteFramebuffers(1, [framebuffer])
    GL.glDeleteVertexArrays(1, [array])
    GL.glDeleteProgram(program)
    kinds = {
        "textures": (GL.glIsTexture, texture),
        "buffers": (GL.glIsBuffer, buffer),
        "framebuffers": (GL.glIsFramebuffer, framebuffer),
        "arrays": (GL.glIsVertexArray, array),
        "programs": (GL.glIsProgram, program),
    }
    return {
        kind: sum(bool(exists(name)) for name in range(1, newest + _SPARE_NAMES))
        for kind, (exists, newest) in kinds.items()
    }


def growth(checkpoints: list[Checkpoint]) -> list[str]:
    """What grew. Caches fill early on, so the last third of the run is held against the middle third."""
    first, last, third = checkpoints[0], checkpoints[-1], max(len(checkpoints) // 3, 1)
    found = [
        f"GL {kind} went from {count} to {last.gl_objects[kind]}"
        for kind, count in first.gl_objects.items()
        if last.gl_objects[kind] > count
    ]
    middle, end = checkpoints[-2 * third : -third] or checkpoints[:1], checkpoints[-third:]
    before_mb, after_mb = (min(point.memory_mb for point in part) for part in (middle, end))
    if after_mb > before_mb + MEMORY_ALLOWANCE_MB:
        found.append(f"memory went from {before_mb:.0f} to {after_mb:.0f} MB")
    before, after = max(point.threads for point in middle), min(point.threads for point in end)
    if after > before + 2:
        found.append(f"threads went from {before} to {after}")
    return found


def write_frames(folder: Path) -> list[Path]:
    generator, paths = np.random.default_rng(0), [folder / f"frame.{number:04}.exr" for number in range(4)]
    for path in paths:
        encode(path, "openexr", [(oiio.ImageSpec(96, 54, 4, "float"), generator.random((54, 96, 4), np.float32))])
    return paths


def _stream_frame(address: str, size: tuple[int, int]) -> None:
    """Creates an image and fills its three channels, as a renderer would."""
    pixels = np.random.default_rng(0).random(3 * size[0] * size[1], np.float32).astype("<f4")
    channels = struct.pack("<i", 3) + b"R\0G\0B\0"
    create = b"\x04\x01" + _STREAM + struct.pack("<2i", *size) + channels
    update = b"\x05\x00" + _STREAM + channels + struct.pack("<4i", 0, 0, *size) + pixels.tobytes()
    with socket.create_connection(parse_address(address)) as connection:
        connection.sendall(b"".join(struct.pack("<I", len(body) + 4) + body for body in (create, update)))


class Soak:
    def __init__(self, loop: Loop, folder: Path, backends: list[str], qualities: list[str], seed: int) -> None:
        self._loop, self._state, self._random = loop, loop.state, random.Random(seed)
        self._folder, self._files = folder, write_frames(folder)
        self._backends, self._qualities = backends, qualities
        self._switch_count = 0
        self._waiting: list[Callable[[], object]] = []

    def _switches(self) -> list[Callable[[], object]]:
        state, surface, pick = self._state, self._loop.surface, self._random.choice
        return [
            lambda: state.request(Action.TRACE, pick(state.images.scenes)),
            lambda: tracer.resize(pick((*RENDER_SIZES, None))) if (tracer := state.can(Renders)) else None,
            lambda: state.request(Action.OPEN, [pick(self._files)]),
            lambda: state.request(Action.OPEN, [self._folder]),
            lambda: state.request(Action.SELECT, pick(state.images.open) if state.images.open else None),
            lambda: state.request(Action.CLOSE, state.images.selected),
            lambda: _stream_frame(state.images.listening_on or "", pick(RENDER_SIZES)),
            lambda: setattr(state.denoising, "backend", pick(self._backends)),
            lambda: setattr(state.denoising, "quality", pick(self._qualities)),
            lambda: state.choose_layout(pick(list(Layout))),
            lambda: setattr(state.window, "tab", pick(["Denoise", "Source", "Compare", "Display"])),
            lambda: setattr(state.view, "color_view", ColorView(pick(state.color_choices.views[:3] or (PLAIN_VIEW,)))),
            lambda: state.inspect(pick(["enc_conv1", "dec_conv2a", None])),
            lambda: _pin(state),
            lambda: state.choose_pass(pick([None, *state.layer_names()])),
            lambda: choose_side(state, pick((0, 1)), pick([NOISY, *self._qualities])),
            lambda: toggle_temporal(state),
            lambda: state.request(Action.SET_AGAINST, pick([None, *state.images.open])),
            lambda: surface.resize(pick(WINDOW_SIZES)),
            self._minimise_briefly,
        ]

    def _minimise_briefly(self) -> None:
        self._loop.surface.minimise(True)
        self._loop.step()
        self._loop.surface.minimise(False)

    def _switch(self) -> None:
        """Every kind comes up once in each round, so that a short run meets them all."""
        if not self._waiting:
            self._waiting = self._switches()
            self._random.shuffle(self._waiting)
        self._waiting.pop()()
        self._switch_count += 1

    def _next_frame(self) -> None:
        state, before = self._state, self._state.timing.counters.denoised
        for step in range(_MOST_STEPS_A_FRAME):
            self._loop.step()
            if errors := [message.text for message in state.messages if message.level >= logging.ERROR]:
                raise GrainlessError(f"the soak met an error after {before} frames: {errors[0]}")
            if state.timing.counters.denoised > before:
                return
            is_silent = state.images.selected is None or (state.is_live and not state.can(Renders))
            if is_silent and step > 2 and state.images.wanted is None:
                state.request(Action.TRACE, state.images.scenes[0])
        raise GrainlessError(f"the viewer stopped denoising after {before} frames")

    def _checkpoint(self) -> Checkpoint:
        """Always taken in the same state, so that the counts can be compared exactly."""
        state = self._state
        for image in state.images.open:
            state.request(Action.CLOSE, image)
        state.request(Action.CLEAR_REFERENCE)
        state.request(Action.OPEN, self._files[:1])
        state.denoising.backend, state.denoising.quality, state.view.color_view = (
            self._backends[0],
            self._qualities[0],
            ColorView(),
        )
        state.choose_layout(Layout.SPLIT)
        self._loop.surface.resize(WINDOW_SIZES[0])
        for _ in range(3):
            self._next_frame()
        if [image.path for image in state.images.open] != self._files[:1]:
            return self._checkpoint()  # a streamed image arrived meanwhile
        gc.collect()
        memory_mb = psutil.Process().memory_info().rss / 1e6
        return Checkpoint(
            state.timing.counters.denoised, self._switch_count, memory_mb, threading.active_count(), count_gl_objects()
        )

    def run(self, frames: int, frames_a_switch: int) -> Iterator[Checkpoint]:
        for number in range(1, CHECKPOINTS + 1):
            while True:
                # The next frame is already in the denoiser, so each switch lands mid-frame.
                self._switch()
                for _ in range(self._random.randint(1, 2 * frames_a_switch - 1)):
                    self._next_frame()
                if self._state.timing.counters.denoised >= frames * number / CHECKPOINTS:
                    break
            yield self._checkpoint()


def _pin(state: ViewerState) -> None:
    if state.result and state.result.info:
        state.request(Action.PIN_REFERENCE, "denoised")
        state.compare.error_map = not state.compare.error_map
