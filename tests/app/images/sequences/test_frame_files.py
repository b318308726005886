from pathlib import Path

import pytest

from grainless.app.images.options import ReadOptions
from grainless.app.images.sequences.frame_files import (
    FrameFile,
    inputs_of,
    sequence_named,
    sequences_among,
    sequences_in,
)

FRAMES = range(-2, 3)


def touch(folder, *names):
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def numbers(sequence):
    return [file.number for file in sequence.scan()]


@pytest.mark.parametrize("head", ["shot.", "shot_", "shot-", "shot", ""])
@pytest.mark.parametrize("spell", ["{:04d}".format, lambda number: f"{'-' * (number < 0)}{abs(number):04d}"])
def test_frames_below_zero_are_found_every_way(tmp_path, head, spell):
    paths = touch(tmp_path, *(f"{head}{spell(number)}.exr" for number in FRAMES))
    found = [sequence_named(tmp_path / f"{head}####.exr"), *sequences_in(tmp_path), *sequences_among(sorted(paths))]
    assert [[(file.number, file.path) for file in sequence.scan()] for sequence in found] == [
        list(zip(FRAMES, paths, strict=True))
    ] * 3


def test_a_hyphen_before_the_number_is_no_minus(tmp_path):
    touch(tmp_path, "shot-0000.exr", "shot-0001.exr", "shot-0002.exr", "shot0000.exr", "shot0001.exr")
    assert sorted(map(numbers, sequences_in(tmp_path))) == [[0, 1], [0, 1, 2]]


def test_a_folder_gives_each_shot_and_the_other_images(tmp_path):
    touch(tmp_path, "a.9.exr", "a.10.exr", "a_albedo.9.exr", "b.1.exr", "b.2.exr", "logo.png", "take3.png")
    a, b, rest = sequences_in(tmp_path)
    touch(tmp_path, "a.11.exr", "plan.png")
    (tmp_path / "b.1.exr").unlink()
    assert [(a.name, numbers(a)), (b.name, numbers(b))] == [("a.#.exr", [9, 10, 11]), ("b.#.exr", [2])]
    assert [file.path.name for file in rest.scan()] == ["logo.png", "plan.png", "take3.png"]


def test_an_empty_folder_takes_what_appears_even_a_dangling_link(tmp_path):
    (sequence,) = sequences_in(tmp_path)
    touch(tmp_path, "s.1.exr")
    (tmp_path / "s.2.exr").symlink_to("gone.exr")
    (tmp_path / "s.3.exr").symlink_to("s.3.exr")
    (tmp_path / "s.4.exr").mkdir()
    assert (sequence.name, numbers(sequence)) == (tmp_path.name, [1, 2, 3])


def test_a_drop_keeps_to_the_files_dropped_with_their_guides(tmp_path):
    *dropped, _ = touch(tmp_path, "s.2.exr", "s.1.exr", "s_albedo.1.exr", "room7.exr", "s.3.exr")
    sequence, still = sequences_among(dropped)
    assert [(file.number, file.companions) for file in sequence.scan()] == [(1, (dropped[2],)), (2, ())]
    assert isinstance(still, FrameFile) and still.path == dropped[3]


def test_a_name_that_exists_is_no_pattern(tmp_path):
    assert sequence_named(touch(tmp_path, "take#2.exr")[0]) is None
    assert sequence_named(tmp_path / "plain.exr") is None


def test_a_guide_pattern_takes_the_frames_number_as_it_is_spelt(tmp_path):
    color, guide = touch(tmp_path, "s.-0001.exr", "aov.-0001.exr")
    (file,) = sequence_named(tmp_path / "s.####.exr").scan()
    options = ReadOptions(albedo=str(tmp_path / "aov.####.exr"))
    assert Path(file.options(options).albedo) == guide
    assert inputs_of([file], options) == {file: (color, guide)}
