from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainless.app.batch.plan import Request
from grainless.app.images.options import ReadOptions
from grainless.app.images.sequences.numbering import FrameRange, Pattern, Shard, describe, numbering

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
names = st.text("ab1_-. [*(渲", min_size=1, max_size=6)
numbers = st.integers(-2000, 200_000)
runs = st.builds(
    lambda first, more, step: f"{first}-{first + more}x{step}", *(st.integers(low, 30) for low in (-30, 0, 1))
)
ranges = st.lists(runs, min_size=1, max_size=3).map(",".join).map(FrameRange.parse)


@seeded
@given(names, st.integers(1, 8), names, numbers, st.booleans())
def test_a_pattern_recognises_what_it_writes(head, digits, tail, number, printf):
    pattern = Pattern.parse(f"folder/{head}{f'%0{digits}d' if printf else '#' * digits}{tail}.exr")
    path = pattern.path(number)
    assert path == Path("folder", f"{head}{str(number).zfill(digits)}{tail}.exr")
    assert pattern.number(path.name) == number


@pytest.mark.parametrize(
    "name", ["s.012.exr", "s.00012.exr", "s..exr", "s.exr", "s.0012.png", "ss.0012.exr", "s.١٢٣٤.exr"]
)
def test_a_pattern_refuses_other_padding_and_names(name):
    assert Pattern.parse("s.####.exr").number(name) is None


@seeded
@given(names, numbers, numbers)
def test_frames_of_one_name_are_one_sequence(head, first, second):
    found = [numbering(Path(f"{head}v2.{number:04d}.exr")) for number in (first, second)]
    assert found == [(found[0][0], first), (found[0][0], second)]


@pytest.mark.parametrize("name", ["x_0004spp.exr", "x_0004.hdr.exr", "spp16.png", "noisy.exr"])
def test_a_sample_count_is_no_frame_number(name):
    assert numbering(Path(name))[1] is None


@seeded
@given(st.sets(st.integers(-50, 50), min_size=1))
def test_a_described_range_parses_back(frames):
    assert list(FrameRange.parse(describe(sorted(frames)))) == sorted(frames)


@seeded
@given(st.none() | ranges, st.integers(1, 7), st.integers(-40, 70))
def test_every_frame_in_range_falls_to_exactly_one_shard(frames, count, number):
    requests = [Request([], "out", ReadOptions(), frames, Shard(index + 1, count)) for index in range(count)]
    assert sum(request.is_selected(number) for request in requests) == (frames is None or number in list(frames))


def test_shards_of_a_stepped_range_are_even():
    requests = [Request([], "out", ReadOptions(), FrameRange.parse("1-11x2"), Shard(index, 2)) for index in (1, 2)]
    assert [list(request.wanted_numbers()) for request in requests] == [[1, 5, 9], [3, 7, 11]]


@pytest.mark.parametrize("text", ["", "a", "5-1", "1-5x0", "1,,2", "1-", "1.5"])
def test_a_bad_range_is_refused(text):
    with pytest.raises(ValueError, match="not a frame range"):
        FrameRange.parse(text)
