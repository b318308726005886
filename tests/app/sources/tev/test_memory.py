import socket
import struct
import tracemalloc

import numpy as np
import pytest
from tevclient import packet as real

from grainless.app.images.options import ReadOptions
from grainless.app.sources.tev import memory
from grainless.app.sources.tev import server as server_module
from grainless.app.sources.tev.image import LiveImage
from grainless.app.sources.tev.packets import Create, parse_packet
from grainless.app.sources.tev.server import TevServer
from grainless.weights.errors import GrainlessError

from ..helpers import GUIDED, RGB, frames_during, until, value_of
from . import wire
from .sending import collect, flat, opened, send_and_hang_up

MIB = 1 << 20


@pytest.fixture
def traced():
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


@pytest.fixture
def small_server(monkeypatch):
    monkeypatch.setenv(memory.LIMIT_VARIABLE, str(8 / 1024))
    monkeypatch.setattr(server_module, "MOST_OPEN_PACKET_BYTES", 12 * MIB)
    with TevServer("127.0.0.1", 0) as server:
        yield server


@pytest.mark.parametrize("side", [4096, 8192, 32768])
@pytest.mark.parametrize("fills", [False, True])
def test_a_few_bytes_claim_no_memory(server, logged, traced, side, fills):
    size = (side, side) if fills else (1, 1)
    tile = wire.update_strided("a", ["R"], size, [0], [0], np.ones(1, np.float32))
    send_and_hang_up(server, real.create_image("a", side, side, ["R"]), tile)
    assert not any(frames_during(event.source, 0.02) for event in server.take_events())
    assert traced()[1] < 2 * MIB and f"{side}x{side}" in logged()[0]


def test_tiles_that_wait_for_more_are_not_lost(server, monkeypatch):
    monkeypatch.setattr(memory, "_FREE_BYTES", 0)
    send_and_hang_up(server, real.create_image("a", 400, 300, RGB), real.update_image("a", flat(1, (1, 1))))
    source = opened(server)
    assert frames_during(source, 0.02) == []
    send_and_hang_up(server, real.update_image("a", flat(2, (10, 10)), x=1))
    assert until(source.poll).color[0, :2, 0].tolist() == [1, 2]


def test_closing_an_image_makes_room_for_one_that_was_refused(small_server, logged):
    requests = [real.create_image(name, 240, 200, RGB) for name in "abcd"]
    send_and_hang_up(small_server, *requests)
    assert 1 <= len(small_server.take_events()) <= 3
    assert "'d', 240x200 with 3 channels, needs up to" in logged()[-1]
    send_and_hang_up(small_server, real.close_image("a"), requests[3], real.update_image("d", flat(1, (240, 200))))
    assert value_of(until(small_server.take_events()[-1].source.poll)) == 1


def test_open_packets_count_and_are_refused_by_their_length_alone(small_server, logged):
    with socket.create_connection(small_server.address) as first:
        first.sendall(struct.pack("<I", 7 * MIB))
        until(lambda: small_server._budget.claimed_bytes)
        for length in (2 * MIB, 6 * MIB):
            with socket.create_connection(small_server.address, timeout=30) as other:
                other.sendall(struct.pack("<I", length))
                assert other.recv(1) == b""
        past_the_port, past_the_packets = collect(logged, 2)
        assert "GRAINLESS_LIVE_GIB" in past_the_port and "send smaller tiles" in past_the_packets
    until(lambda: small_server._budget.claimed_bytes == 0)


def test_an_idle_client_keeps_no_packet(server, traced):
    with socket.create_connection(server.address) as client:
        client.sendall(wire.framed(b"\x08" + bytes(8 * MIB)) + real.close_image("a"))
        until(server.take_events)
        client.sendall(wire.framed(b"\x08" + bytes(8 * MIB)))
        until(lambda: traced()[0] < MIB)


@pytest.mark.parametrize(
    "channels",
    [["R"], ["Y"], RGB, [*RGB, "A"], GUIDED, [*GUIDED, "A", "motion.X", "motion.Y"], [*RGB, "P.X", "P.Y", "P.Z"]],
)
def test_what_is_claimed_covers_what_is_held(channels, traced):
    width, height = 400, 300
    pixels = np.random.default_rng(0).random((height, width, len(channels)), np.float32)
    pixels[0, 0], pixels[1, 1] = np.nan, -1
    halves = [real.update_image("a", pixels[y : y + 150], channels, y=y) for y in (0, 150)]
    create, budget = Create("a", width, height, tuple(channels), False), memory.Budget(1 << 30)
    needs, image = memory.Needs.of(create), LiveImage(create, ReadOptions(), budget)
    before = traced()[0]
    tracemalloc.reset_peak()
    for frames in (1, 3):
        for half in halves * frames:
            image.inlet.apply(parse_packet(memoryview(half)[4:]), len(half), 0)
        shown = until(image.poll)
    now, peak = traced()
    assert shown.width == width and budget.claimed_bytes == needs.resting
    assert now - before < needs.resting + MIB // 4
    assert peak - before < needs.resting + needs.working
    image.close()
    assert budget.claimed_bytes == 0


@pytest.mark.parametrize("text", ["lots", "0", "nan", "inf"])
def test_a_bad_limit_is_explained(monkeypatch, text):
    monkeypatch.setenv(memory.LIMIT_VARIABLE, text)
    with pytest.raises(GrainlessError, match="must be a number of GiB"):
        TevServer("127.0.0.1", 0)
