import hashlib

import numpy as np
import pytest

from grainless.weights.catalogue import CATALOGUE, Entry
from grainless.weights.tza import encode_tza


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache's weights folder, with no other place to look and no downloading."""
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GRAINLESS_OFFLINE", "1")
    monkeypatch.delenv("GRAINLESS_WEIGHTS", raising=False)
    return tmp_path / "cache" / "weights"


@pytest.fixture
def tiny(monkeypatch):
    """The bytes of a small model that the catalogue lists as `tiny`."""
    data = encode_tza({"conv.weight": np.arange(90_000, dtype=np.float32).reshape(100, 100, 3, 3)})
    monkeypatch.setitem(CATALOGUE, "tiny", Entry(len(data), hashlib.sha256(data).hexdigest()))
    return data
