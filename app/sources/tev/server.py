"""Accepts renderers, one thread each, and routes their packets to the images."""

import contextlib
import logging
import socket
import threading
import time
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import Self

from ... import jobs
from ...failures import describe
from ...images.options import ReadOptions
from .address import DEFAULT_PORT, LOOPBACK, is_loopback, listen
from .connection import MOST_OPEN_PACKET_BYTES, StreamError, read_packets
from .events import Closed, Event, Opened, OpenFile, ReloadFile
from .image import LiveImage
from .inlet import Inlet
from .memory import Budget, limit_bytes
from .packets import Close, Create, Open, Packet, PacketError, Reload, Update, parse_packet

MOST_CLIENTS = 64
MOST_IMAGES = 256
MOST_WAITING_EVENTS = 1024
MOST_COMPLAINTS = 10  # for each connection
MOST_RECENT_COMPLAINTS = 64  # for all of them together
REPEAT_AFTER_S = 10.0  # a client that reconnects in a loop must not flood the log
ACCEPT_TICK_S = 0.1

_log = logging.getLogger(__name__)


class TevServer:
    def __init__(self, host: str = LOOPBACK, port: int = DEFAULT_PORT, options: ReadOptions | None = None) -> None:
        """New images start with `options`."""
        self._budget, self._open_packets = Budget(limit_bytes()), Budget(MOST_OPEN_PACKET_BYTES)
        self._listener = listen(host, port)
        self._listener.settimeout(ACCEPT_TICK_S)
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self.opens_files = is_loopback(self.address[0])
        self._options = options or ReadOptions()
        self._lock = threading.RLock()  # guards the four below
        self._images: dict[str, LiveImage] = {}
        self._events: list[Event] = []
        self._clients: dict[socket.socket, Future[None]] = {}
        self._complained_at_s: dict[str, float] = {}
        self._closing = threading.Event()
        self._acceptor = jobs.start(self._accept, "live-port", abandonable=True)

    def take_events(self) -> list[Event]:
        with self._lock:
            events, self._events = self._events, []
        return events

    def close(self) -> None:
        """Frees the port and hangs up. The images keep their last frames."""
        self._closing.set()
        wait([self._acceptor])
        self._listener.close()
        with self._lock:
            clients = dict(self._clients)
        for client in clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        wait(clients.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _complain(self, text: str) -> None:
        now_s = time.monotonic()
        with self._lock:
            recent = {said: at_s for said, at_s in self._complained_at_s.items() if now_s - at_s < REPEAT_AFTER_S}
            if text in recent or len(recent) >= MOST_RECENT_COMPLAINTS:
                return
            self._complained_at_s = recent | {text: now_s}
        _log.error(text)

    def _accept(self) -> None:
        while not self._closing.is_set():
            try:
                client, (peer, *_) = self._listener.accept()
            except TimeoutError:
                continue
            except OSError as error:
                self._complain(f"a renderer could not connect: {error.strerror}")
                self._closing.wait(ACCEPT_TICK_S)
                continue
            with self._lock:
                if len(self._clients) >= MOST_CLIENTS:
                    self._complain(f"{peer} was turned away: {MOST_CLIENTS} renderers are connected already")
                    client.close()
                    continue
                self._clients[client] = jobs.start(partial(self._serve, client, peer), "live-client", abandonable=True)

    def _serve(self, client: socket.socket, peer: str) -> None:
        sweeping: set[Inlet] = set()
        complaints: set[str] = set()
        ended_cleanly = False
        try:
            for body in read_packets(client, self._budget, self._open_packets):
                if self._closing.is_set():
                    return
                if body is None:
                    sweeping = {inlet for inlet in sweeping if inlet.on_quiet(time.monotonic())}
                    continue
                try:
                    self._handle(parse_packet(body), len(body), sweeping)
                except PacketError as error:
                    if str(error) not in complaints and len(complaints) < MOST_COMPLAINTS:
                        complaints.add(str(error))
                        self._complain(f"a packet from {peer} was dropped: {error}")
                del body
            ended_cleanly = not self._closing.is_set()
        except Exception as error:
            if not self._closing.is_set():
                reason = error if isinstance(error, StreamError) else describe(error, "its image")
                self._complain(f"the renderer at {peer} was disconnected: {reason}")
        finally:
            for inlet in sweeping:
                inlet.on_hang_up(ended_cleanly)
            client.close()
            with self._lock:
                del self._clients[client]

    def _handle(self, packet: Packet | None, size_bytes: int, sweeping: set[Inlet]) -> None:
        if isinstance(packet, Update):
            self._update(packet, size_bytes, sweeping)
            return
        with self._lock:
            if len(self._events) >= MOST_WAITING_EVENTS:
                raise PacketError("the viewer has too many requests waiting")
            match packet:
                case Create():
                    self._create(packet)
                case Close(name) if name in self._images:
                    self._images.pop(name).close()
                    self._events.append(Closed(name))
                case Reload(name) if name in self._images:
                    pass
                case Open() | Reload() | Close() if not self.opens_files:
                    raise PacketError("it names a local file, which is allowed only when listening on loopback")
                case Open(path, grab_focus):
                    self._events.append(OpenFile(Path(path), grab_focus))
                case Reload(name):
                    self._events.append(ReloadFile(name))
                case Close(name):
                    self._events.append(Closed(name))

    def _create(self, packet: Create) -> None:
        self._images = {name: image for name, image in self._images.items() if not image.closed}
        if len(self._images.keys() - {packet.name}) >= MOST_IMAGES:
            raise PacketError(f"{MOST_IMAGES} live images are open already; close some")
        if image := self._images.get(packet.name):
            image.inlet.recreate(packet)
            if packet.grab_focus:
                self._bring_to_front(image)
        else:
            self._images[packet.name] = image = LiveImage(packet, self._options, self._budget)
            self._events.append(Opened(image, packet.grab_focus))

    def _update(self, packet: Update, size_bytes: int, sweeping: set[Inlet]) -> None:
        image = self._images.get(packet.name)
        if image is None:
            raise PacketError(f"it updates {packet.name!r}, which has not been created")
        image.inlet.apply(packet, size_bytes, time.monotonic())
        # A client that has moved on to this image is quiet as far as its others are concerned.
        sweeping -= {other for other in sweeping if other is not image.inlet and not other.on_quiet(time.monotonic())}
        sweeping.add(image.inlet)
        if packet.grab_focus:
            with self._lock:
                self._bring_to_front(image)

    def _bring_to_front(self, image: LiveImage) -> None:
        event = Opened(image, grab_focus=True)
        if not image.closed and self._events[-1:] != [event] and len(self._events) < MOST_WAITING_EVENTS:
            self._events.append(event)
