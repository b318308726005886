"""A port that speaks the protocol of the tev image viewer, so that renderers can stream into grainless.

Start at server.py. packets.py parses, assembler.py makes frames of tiles, and image.py is the viewer's source.
"""

from .address import DEFAULT_PORT, parse_address
from .events import Closed, Event, Opened, OpenFile, ReloadFile
from .image import LiveImage
from .server import TevServer

__all__ = [
    "DEFAULT_PORT",
    "Closed",
    "Event",
    "LiveImage",
    "OpenFile",
    "Opened",
    "ReloadFile",
    "TevServer",
    "parse_address",
]
