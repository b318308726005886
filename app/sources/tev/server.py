"""Accepts renderers, one thread each, and routes their packets to the images."""

import contextlib
import socket
import threading
import time
from pathlib import Path
from typing import Self

from ...images.reader import ReadOptions
from ..background import Messages
from .address import DEFAULT_PORT, LOOPBACK, is_loopback, listen
from .connection import StreamError, read_packets
from .events import Closed, Event, Opened, OpenFile, ReloadFile
from .image import LiveImage
from .packets import Close, Create, Open, Packet, PacketError, Reload, Update, parse_packet

MOST_CLIENTS = 64
MOST_IMAGES = 256
MOST_PIXEL_BYTES = 4 << 30
MOST_WAITING_EVENTS = 1024
MOST_COMPLAINTS = 10  # for each connection
ACCEPT_TICK_S = 0.1


class TevServer:
    def __init__(self, host: str = LOOPBACK, port: int = DEFAULT_PORT, options: ReadOptions | None = None) -> None:
        """New images start with `options`."""
        self._listener = listen(host, port)
        self._listener.settimeout(ACCEPT_TICK_S)
        self.address: tuple[str, int] = self._listener.getsockname()[:2]
        self.opens_files = is_loopback(self.address[0])
        self._options = options or ReadOptions()
        self._messages = Messages()
        self._lock = threading.Lock()  # guards the three below
        self._images: dict[str, LiveImage] = {}
        self._events: list[Event] = []
        self._clients: dict[socket.socket, threading.Thread] = {}
        self._closing = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, name="tev port", daemon=True)
        self._acceptor.start()

    @property
    def client_count(self) -> int:
        return len(self._clients)

    def take_events(self) -> list[Event]:
        with self._lock:
            events, self._events = self._events, []
        return events

    def take_messages(self) -> list[str]:
        return self._messages.take()

    def close(self) -> None:
        """Frees the port and hangs up. The images keep their last frames."""
        self._closing.set()
        self._acceptor.join()
        self._listener.close()
        with self._lock:
            clients = dict(self._clients)
        for client, thread in clients.items():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        while not self._closing.is_set():
            try:
                client, (peer, *_) = self._listener.accept()
            except TimeoutError:
                continue
            except OSError as error:
                self._messages.add(f"a renderer could not connect: {error.strerror}")
                self._closing.wait(ACCEPT_TICK_S)
                continue
            with self._lock:
                if len(self._clients) >= MOST_CLIENTS:
                    self._messages.add(f"{peer} was turned away: {MOST_CLIENTS} renderers are connected already")
                    client.close()
                    continue
                thread = threading.Thread(target=self._serve, args=(client, peer), name="tev client", daemon=True)
                self._clients[client] = thread
                thread.start()

    def _serve(self, client: socket.socket, peer: str) -> None:
        sweeping: set[LiveImage] = set()
        complaints: set[str] = set()
        ended_cleanly = False
        try:
            for body in read_packets(client):
                if self._closing.is_set():
                    return
                if body is None:
                    sweeping = {image for image in sweeping if image.on_quiet(time.monotonic())}
                    continue
                try:
                    self._handle(parse_packet(body), sweeping)
                except PacketError as error:
                    if str(error) not in complaints and len(complaints) < MOST_COMPLAINTS:
                        complaints.add(str(error))
                        self._messages.add(f"a packet from {peer} was dropped: {error}")
            ended_cleanly = not self._closing.is_set()
        except (StreamError, MemoryError) as error:
            if not self._closing.is_set():
                reason = "its image does not fit in memory" if isinstance(error, MemoryError) else error
                self._messages.add(f"the renderer at {peer} was disconnected: {reason}")
        finally:
            for image in sweeping:
                image.on_hang_up(ended_cleanly)
            client.close()
            with self._lock:
                del self._clients[client]

    def _handle(self, packet: Packet | None, sweeping: set[LiveImage]) -> None:
        if isinstance(packet, Update):
            self._update(packet, sweeping)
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
        others = [image for name, image in self._images.items() if name != packet.name]
        if len(others) >= MOST_IMAGES:
            raise PacketError(f"{MOST_IMAGES} live images are open already; close some")
        if packet.size_bytes + sum(image.size_bytes for image in others) > MOST_PIXEL_BYTES:
            raise PacketError(f"{packet.name!r} would take the live images past {MOST_PIXEL_BYTES >> 30} GiB")
        if image := self._images.get(packet.name):
            image.recreate(packet)
            if packet.grab_focus:
                self._bring_to_front(image)
        else:
            self._images[packet.name] = image = LiveImage(packet, self._options)
            self._events.append(Opened(image, packet.grab_focus))

    def _update(self, packet: Update, sweeping: set[LiveImage]) -> None:
        image = self._images.get(packet.name)
        if image is None:
            raise PacketError(f"it updates {packet.name!r}, which has not been created")
        image.apply(packet, time.monotonic())
        # A client that has moved on to this image is quiet as far as its others are concerned.
        sweeping -= {other for other in sweeping if other is not image and not other.on_quiet(time.monotonic())}
        sweeping.add(image)
        if packet.grab_focus:
            with self._lock:
                self._bring_to_front(image)

    def _bring_to_front(self, image: LiveImage) -> None:
        event = Opened(image, grab_focus=True)
        if not image.closed and self._events[-1:] != [event] and len(self._events) < MOST_WAITING_EVENTS:
            self._events.append(event)
