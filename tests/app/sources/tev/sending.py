import socket

import numpy as np

from ..helpers import until


def flat(value, size=(8, 6), channels=3):
    return np.full((size[1], size[0], channels), value, np.float32)


def opened(server):
    (event,) = until(server.take_events)
    return event.source


def collect(take, count):
    items = []
    until(lambda: items.extend(take()) or len(items) >= count)
    return items


def send_and_hang_up(server, *pieces):
    """Returns once the server has dealt with all of it."""
    with socket.create_connection(server.address, timeout=30) as raw:
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            for piece in pieces:
                raw.sendall(piece)
            raw.shutdown(socket.SHUT_WR)
            raw.recv(1)
        except OSError:
            pass  # the server hung up first
