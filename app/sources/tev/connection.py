"""Cuts one client's stream of bytes into packets."""

import selectors
import socket
from collections.abc import Iterator

import numpy as np

from .memory import Budget
from .packets import LARGEST_PACKET_BYTES, LENGTH, SMALLEST_PACKET_BYTES

QUIET_TICK_S = 0.02
# A sender may idle between packets for ever, but not inside one: it would hold the packet's memory.
STALL_TIMEOUT_S = 30.0
MOST_OPEN_PACKET_BYTES = 1 << 30  # of all clients together


class StreamError(Exception):
    """The next packet's start cannot be found, so the connection is of no more use."""


def _fill(client: socket.socket, buffer: memoryview) -> None:
    while len(buffer):
        received = client.recv_into(buffer)
        if received == 0:
            raise StreamError("it hung up in the middle of a packet")
        buffer = buffer[received:]


def _read_body(client: socket.socket, length: int) -> memoryview:
    body = np.empty(length - LENGTH.size, np.uint8).data  # untouched pages cost nothing
    _fill(client, body)
    return body


def read_packets(client: socket.socket, budget: Budget, open_packets: Budget) -> Iterator[memoryview | None]:
    """Yields each packet's body, and None whenever a tick passes with nothing on the way.

    A body counts against both budgets until the next is asked for, so the caller must let go of it by then.
    """
    client.settimeout(STALL_TIMEOUT_S)
    header = bytearray(LENGTH.size)
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(client, selectors.EVENT_READ)
            while True:
                if not selector.select(QUIET_TICK_S):
                    yield None
                    continue
                received = client.recv_into(header)
                if received == 0:
                    return
                _fill(client, memoryview(header)[received:])
                (length,) = LENGTH.unpack(header)
                if not SMALLEST_PACKET_BYTES <= length <= LARGEST_PACKET_BYTES:
                    raise StreamError(
                        f"it announced a packet of {length} bytes, so it does not speak tev's protocol "
                        f"or must send tiles of under {LARGEST_PACKET_BYTES >> 20} MiB"
                    )
                with open_packets.claiming(length) as may_open, budget.claiming(length) as has_room:
                    if not may_open:
                        raise StreamError(
                            f"with its packet of {length} bytes, over {open_packets.limit_bytes >> 20} MiB would be "
                            "on the way at once; send smaller tiles"
                        )
                    if not has_room:
                        raise StreamError(budget.refusal(f"its packet of {length} bytes"))
                    yield _read_body(client, length)
    except TimeoutError:
        raise StreamError(f"it stalled for {STALL_TIMEOUT_S:g} s in the middle of a packet") from None
    except OSError as error:
        raise StreamError(error.strerror) from None
