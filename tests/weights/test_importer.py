from importlib.util import find_spec
from pathlib import Path

import pytest

from grainless.weights.catalogue import CATALOGUE
from grainless.weights.errors import WeightsError
from grainless.weights.importer import SIGNATURE, import_weights
from grainless.weights.store import WeightStore


def test_the_real_library_holds_the_whole_catalogue(cache):
    assert import_weights(Path(find_spec("mitsuba_oidn").origin).parent) == sorted(CATALOGUE)
    assert len(CATALOGUE) == 23
    assert all(WeightStore().find(name) == cache / f"{name}.tza" for name in CATALOGUE)


@pytest.mark.parametrize(
    "place",
    [
        "lib/libOpenImageDenoise_core.so.2.3.0",
        "blender.shared/OpenImageDenoise_core.dll",
        "Contents/Resources/lib/libOpenImageDenoise_core.2.3.0.dylib",
        "blender",
    ],
)
def test_a_library_is_found_inside_an_application(cache, tiny, tmp_path, place):
    library = tmp_path / "Blender" / place
    library.parent.mkdir(parents=True)
    library.write_bytes(b"code" + SIGNATURE + tiny + b"more code" + SIGNATURE)
    assert import_weights(tmp_path / "Blender") == ["tiny"]
    assert (cache / "tiny.tza").read_bytes() == tiny


def test_a_file_is_known_by_its_hash_and_mends_the_cache(cache, tiny, tmp_path):
    cache.mkdir(parents=True)
    (cache / "tiny.tza").write_bytes(b"damaged")
    (tmp_path / "rt_hdr.tza").write_bytes(tiny)
    assert import_weights(tmp_path / "rt_hdr.tza") == ["tiny"]
    assert [(path.name, path.read_bytes()) for path in cache.iterdir()] == [("tiny.tza", tiny)]


@pytest.mark.parametrize("spoil", [lambda d: b"", lambda d: d[:-1], lambda d: d[:500] + b"\xff" + d[501:]])
def test_anything_else_is_refused(cache, tiny, tmp_path, spoil):
    (tmp_path / "tiny.tza").write_bytes(spoil(tiny))
    with pytest.raises(WeightsError, match="nothing in"):
        import_weights(tmp_path)
    assert not cache.exists()


def test_a_missing_path_is_named(cache, tmp_path):
    with pytest.raises(WeightsError, match="absent is not a file or a folder"):
        import_weights(tmp_path / "absent")
