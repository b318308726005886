import asyncio
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tevclient
from tevclient import packet as real

from grainless.app.images.options import ReadOptions
from grainless.app.sources.tev import assembler, connection, image
from grainless.app.sources.tev import server as server_module
from grainless.app.sources.tev.events import Closed, Opened, OpenFile, ReloadFile
from grainless.app.sources.tev.server import TevServer
from grainless.weights.errors import GrainlessError

from ..helpers import GUIDED, RGB, frames_during, poll_until, until, value_of
from . import wire
from .sending import collect, flat, opened, send_and_hang_up

EXAMPLE = Path(__file__).parents[4] / "examples" / "stream_to_grainless.py"


def test_tevclient_streams_tiles_with_guides(server, client, logged):
    pixels = np.random.default_rng(0).random((150, 200, 9), np.float32)
    pixels[..., 6:] = (0.6, 0, -0.8)
    client.create_image("über", 200, 150, GUIDED)
    client.update_vector_graphics("über", [tevclient.vg_begin_path()])
    client.update_image("über", pixels, GUIDED)
    source = opened(server)
    frame = until(source.poll)
    np.testing.assert_array_equal(np.dstack([frame.color, frame.albedo, frame.normal]), pixels)
    assert source.live and frame.name == source.name == "über" and logged() == []
    np.testing.assert_array_equal(source.read_pass(frame, "albedo")[0].color, pixels[..., 3:6])

    source.set_options(ReadOptions(albedo="none", normal="absent"))
    frame = until(source.poll)
    assert frame.albedo is None and frame.normal is None and "'absent'" in frame.diagnosis.warnings[-1]
    source.set_options(ReadOptions(color="absent"))
    assert frames_during(source, 0.05) == []
    poll_until(source, lambda: source.problem)
    assert "absent" in source.problem


def test_an_alpha_that_never_arrives_is_absent(server, client):
    client.create_image("a", 8, 6)
    client.update_image("a", flat(0.5))
    frame = until(opened(server).poll)
    assert value_of(frame) == 0.5 and frame.alpha is None


def test_the_async_client(server):
    async def send():
        async with tevclient.IpcAsync(*server.address) as client:
            await client.create_image("a", 8, 6)
            await client.update_image("a", flat(0.5, channels=4))

    asyncio.run(send())
    assert until(opened(server).poll).alpha.max() == 0.5


def test_pbrts_packets_arriving_a_byte_at_a_time(server):
    stream = real.create_image("a.exr (12)", 8, 6, RGB)
    for value, channel in enumerate(RGB, 1):
        stream += wire.update_channel("a.exr (12)", channel, 4, 2, flat(value, (4, 3))[..., 0])
    send_and_hang_up(server, *(bytes([byte]) for byte in stream))
    expected = flat(0)
    expected[2:5, 4:] = (1, 2, 3)
    np.testing.assert_array_equal(until(opened(server).poll).color, expected)


@pytest.mark.parametrize("channels", [RGB, [*RGB, "A"]])
def test_a_stream_with_no_gaps_never_gives_a_torn_frame(server, client, channels, monkeypatch):
    monkeypatch.setattr(assembler, "QUIET_EVEN_S", 30)  # a busy machine can stall the sender in mid-frame
    monkeypatch.setattr(assembler, "LONGEST_SWEEP_S", 30)
    client.create_image("a", 140, 140, channels)
    source = opened(server)
    sender = threading.Thread(target=lambda: [client.update_image("a", flat(n, (140, 140))) for n in range(1, 101)])
    sender.start()
    values = []
    until(lambda: values.extend(map(value_of, filter(None, [source.poll()]))) or 100 in values)
    sender.join()
    assert values == sorted(set(values))
    assert len(values) + source.dropped_frames == 100


def test_the_sender_does_not_wait_for_a_stuck_viewer(server, client, monkeypatch):
    release, build = threading.Event(), image.frame_from_channels
    monkeypatch.setattr(
        image, "frame_from_channels", lambda *given, **named: release.wait(60) and build(*given, **named)
    )
    client.create_image("a", 256, 256, RGB)
    source = opened(server)
    try:
        for value in range(1, 61):  # far more than the system's buffers hold
            client.update_image("a", flat(value, (256, 256)), perform_tiling=False)
            assert source.poll() is None
        until(lambda: source.dropped_frames >= 58)
    finally:
        release.set()
    until(lambda: (frame := source.poll()) and value_of(frame) == 60)


def test_several_clients_and_images(server, client):
    client.create_image("a", 8, 6, RGB)
    client.create_image("b", 8, 6, RGB, grab_focus=False)
    first, second = collect(server.take_events, 2)
    assert (first.grab_focus, second.grab_focus) == (True, False)
    send_and_hang_up(server, real.update_image("b", flat(2), grab_focus=True))
    client.update_image("a", flat(1))
    assert [value_of(until(event.source.poll)) for event in (first, second)] == [1, 2]
    client.close_image("a")
    assert collect(server.take_events, 2) == [Opened(second.source, True), Closed("a")]


def test_creating_again_keeps_the_source_unless_the_viewer_closed_it(server, client, logged):
    client.create_image("a", 8, 6, RGB)
    source = opened(server)
    client.create_image("a", 3, 2, RGB, grab_focus=False)
    client.update_image("a", flat(1, (3, 2)))
    assert until(source.poll).color.shape == (2, 3, 3) and server.take_events() == []
    source.close()
    client.update_image("a", flat(2, (3, 2)), grab_focus=True)
    client.create_image("a", 8, 6, RGB)
    assert opened(server) is not source and source.poll() is None and logged() == []


def test_bad_packets_are_reported_once_and_the_connection_goes_on(server, logged):
    bad = [wire.framed(b"\x63"), real.update_image("b", flat(1)), real.update_image("a", flat(1), x=1)]
    send_and_hang_up(server, real.create_image("a", 8, 6, RGB), *bad, *bad, real.update_image("a", flat(2)))
    assert value_of(until(opened(server).poll)) == 2
    unknown, uncreated, outside = logged()
    assert "unknown" in unknown and "not been created" in uncreated and "outside" in outside


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (struct.pack("<I", 4), "4 bytes"),
        (struct.pack("<I", 2**32 - 1), "4294967295 bytes"),
        (b"GET / HTTP/1.1\r\n\r\n", "does not speak"),
        (b"\x20\0", "middle of a packet"),
        (bytes(real.update_image("a", flat(9, (4, 6))) + real.update_image("a", flat(9, (4, 6)), x=4)[:-1]), "middle"),
    ],
    ids=["too short", "too long", "a browser", "cut in the length", "cut in a frame"],
)
def test_a_broken_stream_costs_only_that_client(server, client, stream, cause, logged):
    client.create_image("a", 8, 6, RGB)
    source = opened(server)
    send_and_hang_up(server, stream)
    assert cause in until(logged)[0]
    client.update_image("a", flat(1))
    assert value_of(until(source.poll)) == 1 and source.dropped_frames == 0


def test_a_client_that_stalls_inside_a_packet_is_let_go(server, monkeypatch, logged):
    monkeypatch.setattr(connection, "STALL_TIMEOUT_S", 0.05)
    with socket.create_connection(server.address) as raw:
        raw.sendall(real.close_image("a")[:-1])
        assert "stalled" in until(logged)[0]


def test_images_memory_and_clients_are_bounded(server, client, monkeypatch, logged):
    monkeypatch.setattr(server_module, "MOST_IMAGES", 2)
    monkeypatch.setattr(server_module, "MOST_CLIENTS", 1)
    client.create_image("huge", 32768, 32768)
    for name in "abc":
        client.create_image(name, 8, 6)
    too_large, too_many = collect(logged, 2)
    assert "GRAINLESS_LIVE_GIB" in too_large and "close some" in too_many
    assert [event.source.name for event in server.take_events()] == ["a", "b"]
    send_and_hang_up(server)
    assert "turned away" in logged()[0]


def test_local_files_are_named_on_loopback_only(server, logged):
    requests = real.open_image("a.exr"), real.reload_image("a.exr"), real.close_image("a.exr")
    send_and_hang_up(server, *requests)
    assert server.take_events() == [OpenFile(Path("a.exr"), True), ReloadFile("a.exr"), Closed("a.exr")]
    server.opens_files = False
    send_and_hang_up(server, *requests, wire.framed(b"\0\1a.exr\0"))
    assert server.take_events() == [] and "only when listening on loopback" in logged()[0]


def test_a_busy_port_is_explained_and_closing_frees_it(server, client, logged):
    with pytest.raises(GrainlessError, match=f"{server.address[1]} is in use, perhaps by tev.*another port"):
        TevServer(*server.address)
    until(lambda: len(server._clients) == 1)
    server.close()
    assert len(server._clients) == 0 and logged() == []
    TevServer(*server.address).close()


def test_the_example_streams_a_guided_render(server):
    arguments = ["--port", str(server.address[1]), "--size", "64", "36", "--samples", "2"]
    subprocess.run([sys.executable, "-W", "error", EXAMPLE, *arguments], check=True, timeout=60)
    frame = until(opened(server).poll)
    assert frame.color.shape == frame.albedo.shape == frame.normal.shape == (36, 64, 3)
    assert frame.color.std() > 0.1 and frame.diagnosis.warnings == ()
