import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tevclient import packet as real

from grainless.app.frame import Rect
from grainless.app.sources.tev import packets
from grainless.app.sources.tev.packets import Close, Create, Open, PacketError, Reload, Update, parse_packet

from . import wire

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
int32 = st.integers(-(2**31), 2**31 - 1)
int64 = st.integers(-2, 12) | st.sampled_from([-(2**63), 2**31, 2**32, 2**62, 2**63 - 1])
TILE = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
VALID = [
    bytes(packet)
    for packet in (
        real.create_image("a", 3, 2),
        real.update_image("a", TILE),
        real.close_image("a"),
        real.reload_image("a"),
        wire.update_channel("a", "R", 0, 0, TILE[0]),
        wire.update_planar("a", ["R", "G"], 0, 0, TILE),
    )
]


def parse(packet):
    return parse_packet(bytes(packet)[4:])


def test_known_packets():
    create = "16 00 00 00 04 01 61 00 02 00 00 00 01 00 00 00 01 00 00 00 52 00"
    assert parse(bytes.fromhex(create)) == Create("a", 2, 1, ("R",), True)
    assert parse(bytes.fromhex("07 00 00 00 02 61 00")) == Close("a")
    assert parse(real.reload_image("a")) == Reload("a")
    assert parse(real.open_image("a:b.exr", "R", grab_focus=False)) == Open("a:b.exr", False)
    assert parse(real.update_vector_graphics("a", [], False, False)) is None
    assert parse_packet(b"\7\2a\0\0") == Open("a", False)


@pytest.mark.parametrize(
    ("text", "path"),
    [("a.exr", "a.exr"), ("a:b.exr:R", "a:b.exr"), (r"C:\a.exr", r"C:\a.exr"), ("C:/a.exr:R", "C:/a.exr")],
)
def test_the_old_open_packet_loses_its_selector(text, path):
    assert parse_packet(b"\0\1" + wire.texts(text)) == Open(path, True)


@settings(seeded, max_examples=60)
@given(names, st.lists(names, min_size=1, max_size=4, unique=True), int32, int32, st.binary(max_size=5), st.data())
def test_all_three_updates_give_back_what_was_sent(name, channels, x, y, trailing, data):
    planes = data.draw(arrays("<f4", st.tuples(st.just(len(channels)), st.integers(1, 4), st.integers(1, 4))))
    for packet, count in (
        (real.update_image(name, planes.transpose(1, 2, 0), channels, x, y), len(channels)),
        (wire.update_planar(name, channels, x, y, planes), len(channels)),
        (wire.update_channel(name, channels[0], x, y, planes[0]), 1),
    ):
        update = parse(packet + trailing)
        assert (update.name, update.tile) == (name, Rect(x, y, planes.shape[2], planes.shape[1]))
        assert list(update.channels) == channels[:count]
        np.testing.assert_array_equal(list(update.channels.values()), planes[:count])


@seeded
@given(st.integers(1, 3), st.integers(1, 3), int64, int64, st.integers(0, 40))
def test_offsets_and_strides_are_followed_exactly_or_refused(width, height, offset, stride, count):
    packet = wire.update_strided("a", ["R"], (width, height), [offset], [stride], np.arange(count, dtype=np.float32))
    indices = [offset + pixel * stride for pixel in range(width * height)]
    if min(offset, stride) >= 0 and max(indices) < count:
        assert parse(packet).channels["R"].ravel().tolist() == indices
    else:
        with pytest.raises(PacketError):
            parse(packet)


@pytest.mark.parametrize("packet", VALID, ids=lambda packet: f"type {packet[4]}")
def test_every_truncation_is_refused(packet):
    for length in range(4, len(packet)):
        with pytest.raises(PacketError):
            parse(packet[:length])


@settings(seeded, max_examples=600)
@given(st.sampled_from(VALID), st.dictionaries(st.integers(4, 70), st.integers(0, 255), max_size=5), st.binary())
def test_damage_gives_a_bounded_request_or_a_one_line_error(packet, changes, trailing):
    try:
        parsed = parse(bytes(changes.get(position, byte) for position, byte in enumerate(packet)) + trailing)
    except PacketError as error:
        assert "\n" not in str(error)
        return
    if isinstance(parsed, Create | Update):
        size = parsed if isinstance(parsed, Create) else parsed.tile
        assert 1 <= min(size.width, size.height) <= max(size.width, size.height) <= packets.LONGEST_SIDE_PX
        assert 1 <= len(parsed.channels) <= packets.MOST_CHANNELS
    if isinstance(parsed, Update):
        assert all(plane.shape == (size.height, size.width) for plane in parsed.channels.values())


@pytest.mark.parametrize(
    ("packet", "cause"),
    [
        (real.create_image("a", 0, 1), "0x1"),
        (real.create_image("a", 1, 2**31 - 1), "sides of"),
        (real.create_image("a", 1, 1, []), "0 channels"),
        (real.create_image("a", 1, 1, [str(index) for index in range(257)]), "257 channels"),
        (real.create_image("a", 1, 1, ["R", "R"]), "twice"),
        (real.create_image("a" * 5000, 1, 1), "no end"),
        (real.open_image(""), "empty path"),
        (wire.framed(b"\x63"), "99"),
    ],
)
def test_refusals_name_their_cause(packet, cause):
    with pytest.raises(PacketError, match=cause):
        parse(packet)
