import pytest

from grainless.app.sources.tev.address import is_loopback, parse_address
from grainless.weights.errors import GrainlessError


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("14158", ("127.0.0.1", 14158)),
        (":0", ("127.0.0.1", 0)),
        ("0.0.0.0:80", ("0.0.0.0", 80)),
        ("localhost:65535", ("localhost", 65535)),
        ("[::1]:5", ("::1", 5)),
    ],
)
def test_addresses(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize("text", ["", "host", "host:", "65536", "-1", "::1:5", "1.5", "²"])
def test_anything_else_is_refused(text):
    with pytest.raises(GrainlessError, match="HOST:"):
        parse_address(text)


def test_listening_everywhere_is_not_loopback():
    assert [is_loopback(host) for host in ("127.0.0.1", "::1", "0.0.0.0", "::")] == [True, True, False, False]
