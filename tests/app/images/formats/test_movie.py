import sys
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest

from grainless.app.images.formats.frame_rate import parse_rate
from grainless.app.images.formats.movie import MovieWriter, check_movie
from grainless.app.images.formats.overwriting import CONFIRMED
from grainless.weights.errors import GrainlessError

COLORS = [(255, 0, 0), (0, 255, 0), (20, 40, 230), (0, 0, 0), (255, 255, 255), (200, 150, 120)]


def flat(color, width=33, height=17):
    return np.full((height, width, 3), color, np.uint8)


@pytest.mark.parametrize("name", ["a: b.mp4", "shot.MOV", "shot.mkv"])
def test_a_player_that_follows_the_tags_sees_the_colours(tmp_path, name):
    with MovieWriter(tmp_path / "new" / name, "23.976", crf=4) as movie:
        for index, color in enumerate(COLORS):
            movie.add(flat(color) / 255 if index % 2 else flat(color))
    with av.open(str(movie.path)) as container:
        (stream,) = container.streams.video
        frames = list(container.decode(stream))
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 34, 18)
        assert (codec.colorspace, codec.color_primaries, codec.color_range) == (1, 1, 1)
        assert float(stream.average_rate) == pytest.approx(23.976, abs=1e-3)
    for frame, color in zip(frames, COLORS, strict=True):
        shown = frame.to_ndarray(format="rgb24", src_colorspace="ITU709").astype(int)
        assert np.abs(shown - color).max() <= 3
    assert [path.name for path in movie.path.parent.iterdir()] == [name]


def test_a_failure_leaves_the_older_file_and_nothing_else(tmp_path):
    path, replacing = tmp_path / "shot.mp4", partial(MovieWriter, guard=CONFIRMED)
    path.write_bytes(b"older")
    with pytest.raises(GrainlessError, match="began at 33x17, but a frame is 8x17"), replacing(path) as movie:
        movie.add(flat(0))
        movie.add(flat(0, width=8))
    with pytest.raises(GrainlessError, match="there are no frames"), replacing(path):
        pass
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"older")


def test_rates():
    assert [parse_rate(rate) for rate in (24.0, "12,5", "29.97", "24000/1001")] == [
        24,
        Fraction(25, 2),
        Fraction(30000, 1001),
        Fraction(24000, 1001),
    ]
    for rate in ("0", "-1", "nan", "inf", "1/0", "fast", 1e9):
        with pytest.raises(ValueError, match="not a frame rate"):
            parse_rate(rate)


def test_without_pyav_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(GrainlessError, match=r"grainless\[movie\]"):
        check_movie(tmp_path / "shot.mp4")
