from contextlib import ExitStack, closing

import numpy as np
import pytest

from grainless.app.frame import ColorEncoding, Frame
from grainless.app.images.diagnosis.checks import mean_brightness
from grainless.app.images.options import ReadOptions
from grainless.app.images.sequences import watching as watch
from grainless.app.images.sequences.frame_files import ImageSequence
from grainless.app.picture import pictures
from grainless.app.sources import loading, sequence
from grainless.app.sources.sequence import SequenceSource

from .helpers import GUIDED, RGB, frames_during, poll_until, until, value_of, write_flat

FRAME_BYTES = 24 * 16 * 3 * 4


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "RESCAN_INTERVAL_S", 0.05)
    monkeypatch.setattr(sequence, "PLAN_INTERVAL_S", 0.005)

    def open_sequence(numbers, channels=RGB, cache_bytes=1 << 30, **options):
        for number in numbers:
            write_flat(tmp_path / f"shot.{number:04}.exr", number, channels)
        source = stack.enter_context(closing(SequenceSource(ImageSequence("shot", tmp_path), **options)))
        source.set_budget(cache_bytes, 0)
        return source

    with ExitStack() as stack:
        yield open_sequence


@pytest.fixture
def reads(monkeypatch):
    paths, read_frame = [], loading.read_frame
    monkeypatch.setattr(loading, "read_frame", lambda path, *a, **k: paths.append(path) or read_frame(path, *a, **k))
    return paths


def paths_of(source):
    return [file.path for file in source.files]


def summarise(source):
    poll_until(source, lambda: source.files and all(map(source.summary, paths_of(source))))
    return list(map(source.summary, paths_of(source)))


def play(source, count):
    source.playing, source.fps = True, 500
    return [value_of(until(source.poll)) for _ in range(count)]


def test_seeking_clamps_and_stepping_wraps(opened):
    source = opened([1202, 950, 1000])
    assert source.loading and value_of(until(source.poll)) == 950 and not source.loading
    assert [path.name for path in paths_of(source)] == ["shot.0950.exr", "shot.1000.exr", "shot.1202.exr"]
    source.seek(99)
    assert value_of(until(source.poll)) == 1202
    source.step(2)
    assert value_of(until(source.poll)) == 1000
    source.step(-1)
    assert value_of(until(source.poll)) == 950
    assert frames_during(source, 0.1) == []


def test_playback_loops_in_order_and_reads_each_file_once(opened, reads):
    source = opened(range(1, 5))
    assert play(source, 10) == [1, 2, 3, 4, 1, 2, 3, 4, 1, 2]
    assert sorted(reads) == paths_of(source)


def test_playback_waits_for_each_frames_time(opened):
    source = opened(range(1, 4))
    source.fps = 0.01
    until(source.poll)
    source.playing = True
    assert frames_during(source, 0.2) == []


@pytest.mark.parametrize(("room", "kept"), [(3.5, [0, 1, 11]), (0.5, [0])])
def test_the_cache_is_bounded_keeps_the_nearest_and_comes_to_rest(opened, reads, room, kept):
    source = opened(range(1, 13), cache_bytes=int(room * FRAME_BYTES))
    assert [summary.mean_brightness for summary in summarise(source)] == pytest.approx(range(1, 13))
    assert set(source.cache.frames) == {paths_of(source)[index] for index in kept}
    frames_during(source, 0.2)
    assert len(reads) == 12
    for expected in [*range(2, 13), 1, 2]:
        assert play(source, 1) == [expected]
        assert source.cache.used_bytes <= max(room, 1) * FRAME_BYTES


def test_frames_come_change_and_go(opened, tmp_path):
    source = opened([5, 6])
    until(source.poll)
    write_flat(tmp_path / "shot.0001.exr", 1)
    assert poll_until(source, lambda: len(paths_of(source)) == 3) == []
    assert (source.index, source.path.name) == (1, "shot.0005.exr")
    write_flat(tmp_path / ".new.exr", 50).replace(source.path)
    assert value_of(until(source.poll)) == 50
    assert source.summary(source.path).mean_brightness == pytest.approx(50)
    source.path.unlink()
    assert value_of(until(source.poll)) == 6
    assert source.summary(tmp_path / "shot.0005.exr") is None


def test_an_empty_folder_waits_for_its_first_frame(opened, tmp_path):
    source = opened([])
    source.step(1)
    source.playing = True
    assert poll_until(source, lambda: not source.loading) == [] and source.path is None
    assert "no images yet" in source.problem
    write_flat(tmp_path / "a.exr", 1)
    assert value_of(until(source.poll)) == 1


def test_an_unfinished_frame_is_pending_passed_over_and_retried(opened, tmp_path):
    source = opened([1, 2, 3])
    whole = (tmp_path / "shot.0002.exr").read_bytes()
    (tmp_path / "shot.0002.exr").write_bytes(whole[:-20])
    assert play(source, 4) == [1, 3, 1, 3]
    source.playing = False
    assert [summary.pending for summary in summarise(source)] == [False, True, False]
    source.seek(1)
    assert poll_until(source, lambda: not source.loading) == [] and source.pending
    assert "shot.0002.exr" in source.problem
    source.path.write_bytes(whole)
    assert value_of(until(source.poll)) == 2 and not source.pending


@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(albedo="albedo", normal="normal")])
def test_a_frame_that_lacks_a_layer_is_flagged_and_keeps_the_rest(opened, tmp_path, options):
    write_flat(tmp_path / "shot.0002.exr", 2, GUIDED[:6])
    source = opened([1, 3], GUIDED, options=options)
    flags = [sum("has no normal" in warning for warning in summary.warnings) for summary in summarise(source)]
    assert flags == [0, 1, 0]
    source.seek(1)
    frame = until(source.poll)
    assert frame.albedo is not None and frame.normal is None and "has no normal" in frame.diagnosis.warnings[-1]


def test_a_late_guide_file_reloads_only_its_own_frame(opened, reads, tmp_path):
    source = opened([1, 2])
    summarise(source)
    write_flat(tmp_path / ".new.exr", 0.25).replace(tmp_path / "shot_albedo.0001.exr")
    assert until(source.poll).albedo.max() == 0.25
    assert [path.name for path in reads] == ["shot.0001.exr", "shot.0002.exr", "shot.0001.exr"]


def test_new_options_apply_to_frames_already_cached(opened):
    source = opened([1, 2], GUIDED)
    summarise(source)
    source.set_options(ReadOptions(albedo="none", normal="none"))
    source.step(1)
    assert until(source.poll).albedo is None


def test_brightness_is_linear_and_survives_broken_pixels():
    color = np.full((100, 100, 3), 0.5, np.float32)
    assert mean_brightness(Frame("a", pictures(color=color), encoding=ColorEncoding(False, True))) == pytest.approx(
        0.214, abs=1e-3
    )
    color[0, :3] = np.array([np.nan, np.inf, -1e30])[:, None]
    assert mean_brightness(Frame("a", pictures(color=color))) == pytest.approx(0.5, abs=0.02)


def test_playback_loops_between_the_in_and_out_points_which_stay_with_their_files(opened, tmp_path):
    source = opened(range(2, 8))
    until(source.poll)
    source.in_point, source.out_point = 2, 4
    assert play(source, 5) == [4, 5, 6, 4, 5]
    source.playing = False
    write_flat(tmp_path / "shot.0001.exr", 1)
    poll_until(source, lambda: len(source.files) == 7)
    assert [source.files[index].number for index in source.loop] == [4, 5, 6]
