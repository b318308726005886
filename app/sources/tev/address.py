"""The `[HOST:]PORT` to listen on."""

import errno
import ipaddress
import re
import socket

from ....weights.errors import GrainlessError

DEFAULT_PORT = 14158
LOOPBACK = "127.0.0.1"
ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[^\[\]\s]+)\]|(?P<host>[^:\[\]\s]*)):)?(?P<port>[0-9]{1,5})")


class AddressError(GrainlessError, ValueError):
    """An address is malformed, or cannot be listened on."""


def parse_address(text: str) -> tuple[str, int]:
    """With no host, only this machine can connect. Port 0 asks the system for a free one."""
    match = ADDRESS.fullmatch(text.strip())
    if not match or int(match["port"]) > 65535:
        raise AddressError(
            f"{text!r} is not [HOST:]PORT; try {DEFAULT_PORT}, 0.0.0.0:{DEFAULT_PORT} or [::1]:{DEFAULT_PORT}"
        )
    return match["ipv6"] or match["host"] or LOOPBACK, int(match["port"])


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(numeric_host: str) -> bool:
    return ipaddress.ip_address(numeric_host).is_loopback


def listen(host: str, port: int) -> socket.socket:
    where = format_address(host, port)
    try:
        # IPv4 first: tevclient connects to "localhost" by that alone.
        family, *_, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0] != socket.AF_INET
        )
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise AddressError(f"cannot listen on {where}: no such host") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            other = port + 1 if port < 65535 else DEFAULT_PORT
            raise AddressError(
                f"{where} is in use, perhaps by tev or another grainless; "
                f"close that, or listen on another port such as {other} and point the renderer at it"
            ) from None
        if error.errno == errno.EADDRNOTAVAIL:
            raise AddressError(f"cannot listen on {where}: that is not an address of this machine") from None
        raise AddressError(f"cannot listen on {where}: {error.strerror}") from None
