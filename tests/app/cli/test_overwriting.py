"""The one rule for all that the commands write. The viewer's side is in tests/app/viewer/export/test_outputs.py."""

import importlib.util
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_array_equal

from grainless.app.cli.main import run
from grainless.app.images.formats.overwriting import Guard, OverwriteError
from grainless.app.images.writer import write_pixels
from grainless.app.measure.quality.flip import flip_missing
from grainless.app.training.run import write_model
from grainless.weights.tza import read_tza, write_tza
from tests.app.cli.denoise_support import grain, listed, write_sequence
from tests.app.images.files import layered, named, read_channels, read_rgb, speckle, write_exr, write_image
from tests.app.measure.records.test_record import FORMAT_1
from tests.support.networks import random_tensors

SUFFIXES = ["exr", "pfm", "hdr", "png", "tif", "jpg", "dpx"]


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_refused(denoise, arguments):
    before, outcome = contents(), denoise(arguments)
    assert (outcome.status, outcome.out, len(outcome.err)) == (1, "", 1) and "--overwrite" in outcome.err[0]
    assert contents() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "v2 -o v1",
        "clean -o v1",
        "-o v1/s.0002.exr v1/s.0003.exr",
        "v2 -o v1/s.####.exr --skip-existing",
        "v2 -o v1 --temporal",
        "v2 -o v1 --watch --idle-timeout 1",
    ],
)
def test_no_slip_replaces_a_render_and_nothing_is_written(denoise, render, arguments):
    write_sequence(render, [2, 3], "v1/s.{:04d}.exr")
    write_sequence(render, [1, 2, 3], "v2/s.{:04d}.exr")
    denoise("v1 -o clean")
    assert_refused(denoise, arguments)


@pytest.mark.parametrize("suffix", [*SUFFIXES, "mp4", "mov", "mkv"])
def test_only_what_grainless_wrote_is_replaced_unasked(denoise, render, suffix):
    write_sequence(render, [1])
    output, command = Path(f"out.{suffix}"), f"in/s.0001.exr -o out.{suffix}"
    if suffix in SUFFIXES:
        write_image(output, speckle(32, 32))
        assert_refused(denoise, command)
        output.write_bytes(output.read_bytes()[:-100])  # a render that is still being written
    else:
        output.write_bytes(b"the final cut")
    assert_refused(denoise, command)
    assert [denoise(f"{command} {flag}").status for flag in ("--overwrite", "", "")] == [0, 0, 0]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_render_denoised_in_place_is_neither_replaced_nor_denoised_twice(denoise, render, suffix):
    write_sequence(render, [1])
    only_copy = write_image(Path(f"a.{suffix}"), grain(render.crop(24, 32).albedo))
    assert denoise(f"{only_copy} -o {only_copy} --overwrite").status == 0
    once = only_copy.read_bytes()
    outcome = denoise(f"{only_copy} -o {only_copy} --overwrite", quality="balanced")
    assert (outcome.status, only_copy.read_bytes()) == (0, once) and "already denoised with rt_" in outcome.err[-1]
    assert_refused(denoise, f"in/s.0001.exr -o {only_copy}")


@pytest.mark.parametrize("suffix", ["exr", "png", "tif", "jpg"])
def test_a_result_that_another_program_saved_again_is_no_longer_ours(denoise, render, suffix):
    write_sequence(render, [1])
    denoise(f"in/s.0001.exr -o out.{suffix}")
    retouched = oiio.ImageBuf(f"out.{suffix}").copy()
    oiio.ImageBufAlgo.zero(retouched, roi=oiio.ROI(0, 16, 0, 16))
    retouched.write(f"comp.{suffix}")
    assert b"grainless_model" in Path(f"comp.{suffix}").read_bytes()
    assert_refused(denoise, f"in/s.0001.exr -o comp.{suffix}")


def test_a_file_that_appears_during_the_write_is_kept(tmp_path):
    with pytest.raises(OverwriteError), Guard().writing(tmp_path / "a.png") as temporary:
        temporary.write_bytes(b"ours")
        (tmp_path / "a.png").write_bytes(b"a render")
    assert contents(tmp_path) == {tmp_path / "a.png": b"a render"}


@pytest.mark.parametrize("flags", ["", "--temporal", "--color RGB --keep-noisy --mix 0.5"])
def test_a_result_goes_to_another_output_as_it_is(denoise, render, flags):
    write_sequence(render, [1, 2])
    denoise("in -o clean")
    outcome = denoise(f"clean -o again {flags}", quality="balanced")
    assert outcome.status == 0 and sum("not denoised again" in line for line in outcome.err) == 1
    first, second = read_channels("clean/s.0002.exr"), read_channels("again/s.0002.exr")
    assert first.keys() == second.keys() and "rt_hdr_alb_nrm_small" in outcome.out
    for name in first:
        np.testing.assert_allclose(second[name], first[name], rtol=1e-6)


@pytest.mark.parametrize("flags", ["", "--keep-noisy"])
def test_passes_are_denoised_once_and_may_follow_the_beauty(denoise, render, flags):
    crop = render.crop(24, 32)
    lights = named("diffuse_direct", crop.color * 0.7) | named("specular_direct", crop.color * 0.3)
    write_exr(Path("a.exr"), layered(crop) | lights)
    command = f"a.exr -o a.exr --overwrite {flags}"
    assert "--passes" in denoise(command).err[-1]
    beauty = read_rgb("a.exr")
    said = " ".join(denoise(f"{command} --passes").err)
    assert "stay noisy" not in said and ("not fitted" in said) == (not flags)
    assert_array_equal(read_rgb("a.exr"), beauty)
    assert np.abs(read_rgb("a.exr", "diffuse_direct") - 0.7 * beauty).mean() < 0.01 * beauty.mean()
    once = Path("a.exr").read_bytes()
    assert denoise(f"{command} --passes").status == 0 and Path("a.exr").read_bytes() == once


def test_a_pfm_is_still_what_every_reader_expects(denoise, render):
    write_sequence(render, [1])
    denoise("in/s.0001.exr -o out.pfm")
    magic, size, scale, pixels = Path("out.pfm").read_bytes().split(b"\n", 3)
    assert (magic, size, float(scale), len(pixels)) == (b"PF", b"32 24", -1.0, 32 * 24 * 12) and len(scale) < 80


@pytest.mark.parametrize(
    "command",
    [
        *(f"compare a.png b.png --error-map out.{suffix}" for suffix in ("png", "exr", "pfm")),
        *(f"stats run.csv --plot out.{suffix}" for suffix in ("png", "svg", "pdf")),
        "stats run.csv --trace out.json",
    ],
)
def test_maps_plots_and_traces_follow_the_rule(tmp_path, monkeypatch, capsys, command):
    if "compare" in command and flip_missing():
        pytest.skip(flip_missing())
    monkeypatch.chdir(tmp_path)
    shutil.copy(FORMAT_1, "run.csv")
    for seed, name in enumerate(("a.png", "b.png")):
        write_pixels(Path(name), speckle(seed=seed))
    output = Path(command.split()[-1])
    output.write_text("the user's")
    assert run(command.split()) == 1 and output.read_text() == "the user's"
    out, err = capsys.readouterr()
    assert out == "" and "--overwrite" in err
    assert [run([*command.split(), *flag]) for flag in (["--overwrite"], [])] == [0, 0]
    parse = {".json": json.loads, ".svg": ElementTree.fromstring}.get(output.suffix, len)
    assert len(output.read_bytes()) > 100 and parse(output.read_bytes()) is not None
    if "compare" in command:  # an input is kept even if it is ours
        assert run([*command.split()[:-1], "b.png"]) == 1 and "one of the inputs" in capsys.readouterr().err
    elif output.suffix != ".png":
        output.write_bytes(output.read_bytes() + b"\n")
        assert run(command.split()) == 1 and "has been changed" in capsys.readouterr().err


def test_training_replaces_only_its_own_model_and_never_its_start(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)  # so that a run that may begin ends there
    tensors = random_tensors(1)
    write_tza("theirs.tza", tensors)
    write_model(Path("ours.tza"), tensors, Guard())
    assert all(np.array_equal(read_tza("ours.tza")[name], tensor) for name, tensor in tensors.items())
    for arguments, cause in {
        "-o theirs.tza": "--overwrite",
        "-o ours.tza --start ours.tza": "--overwrite",
        "-o ours.tza": "training needs",
        "-o theirs.tza --overwrite": "training needs",
    }.items():
        assert run(["train", *arguments.split()]) == 1 and cause in capsys.readouterr().err
    assert listed(".") == ["ours.tza", "theirs.tza"]
