import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grainless.weights.errors import WeightsError
from grainless.weights.tza import encode_tza, parse_tza, read_tza, write_tza

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
sides = st.integers(1, 3)
tensors = arrays(st.sampled_from(["<f2", "<f4"]), st.tuples(sides) | st.tuples(sides, sides, sides, sides))
archives = st.dictionaries(st.text(max_size=12), tensors, max_size=3)
SAMPLE = encode_tza({"a.weight": np.ones((2, 1, 3, 3), np.float16), "a.bias": np.ones(2, np.float32)})


def contents(archive):
    return [(name, tensor.dtype, tensor.shape, tensor.tobytes()) for name, tensor in archive.items()]


def test_an_archive_laid_out_by_the_format_description_is_read():
    table = struct.pack("<IH6sBI", 1, 6, b"a.bias", 1, 2) + b"xf" + struct.pack("<Q", 12)
    data = struct.pack("<HBBQ2f", 0x41D7, 2, 0, 20, 1.5, -2) + table
    assert {name: tensor.tolist() for name, tensor in parse_tza(data).items()} == {"a.bias": [1.5, -2]}


@seeded
@given(archives)
def test_what_is_written_is_read_back_bit_for_bit(archive):
    assert contents(parse_tza(encode_tza(archive))) == contents(archive)


def test_every_truncation_is_refused():
    for length in range(len(SAMPLE)):
        with pytest.raises(WeightsError, match="not a usable TZA"):
            parse_tza(SAMPLE[:length])


@settings(seeded, max_examples=500)
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), min_size=1, max_size=6))
def test_damage_gives_tensors_from_inside_the_file_or_a_one_line_error(changes):
    data = bytes(changes.get(position, byte) for position, byte in enumerate(SAMPLE))
    try:
        archive = parse_tza(data)
    except WeightsError as error:
        assert "\n" not in str(error)
    else:
        assert all(tensor.size and tensor.tobytes() in data for tensor in archive.values())


def test_files(tmp_path):
    write_tza(tmp_path / "a.tza", parse_tza(SAMPLE))
    assert contents(read_tza(tmp_path / "a.tza")) == contents(parse_tza(SAMPLE))
    with pytest.raises(WeightsError, match="cannot read"):
        read_tza(tmp_path / "absent.tza")
    with pytest.raises(WeightsError, match="git lfs pull"):
        parse_tza(b"version https://git-lfs.github.com/spec/v1\n")


@pytest.mark.parametrize("tensor", [np.ones(2), np.ones((2, 2), np.float32), np.ones(0, np.float32)])
def test_nothing_is_written_that_could_not_be_read(tensor):
    with pytest.raises(WeightsError, match="'a'"):
        encode_tza({"a": tensor})
