"""`denoise --passes`, `--layer`, `--keep-noisy` and `--mix`."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.batch import pass_store
from grainless.app.images.options import ReadOptions
from grainless.app.images.reader import read_frame
from tests.app.images.files import named, part, read_channels, read_rgb, write_exr, write_parts

from .denoise_support import grain

SIZE = 64, 96
ROWS, COLUMNS = np.indices(SIZE)
CHECKS = np.dstack([np.where((ROWS // 4 + COLUMNS // 4) % 2, 0.8, 0.1)] * 3).astype(np.float32)
UP = np.full((*SIZE, 3), (0, 0, 1), np.float32)
EVEN = np.full((*SIZE, 3), 0.5, np.float32)


def cycles(view="V", *, without=(), seed=0):
    """A checked floor in even light."""
    layers = {
        "Diffuse Direct": grain(EVEN, seed),
        "Diffuse Indirect": grain(EVEN / 2, seed + 1),
        "Diffuse Color": CHECKS,
    }
    layers |= {"Glossy Direct": grain(EVEN, seed + 2), "Glossy Color": EVEN / 5, "Emission": 0 * EVEN}
    key = layers["Diffuse Direct"] * CHECKS
    rest = layers["Diffuse Indirect"] * CHECKS + layers["Glossy Direct"] * EVEN / 5
    layers |= {"Combined": key + rest, "Combined_key": key, "Combined_rest": rest, "Denoising Albedo": CHECKS}
    layers |= {"Shadow Catcher": grain(EVEN, seed + 3), "CryptoObject00": grain(EVEN, 8), "Position": grain(EVEN, 9)}
    channels = named(f"{view}.Denoising Normal", UP, "XYZ") | {f"{view}.Depth.Z": grain(EVEN, 7)[..., 0]}
    for name in layers.keys() - set(without):
        channels |= named(f"{view}.{name}", layers[name])
    return channels


def layer(name, view="V", path="out.exr"):
    return read_rgb(path, f"{view}.{name}")


def comp(view="V"):
    diffuse = (layer("Diffuse Direct", view) + layer("Diffuse Indirect", view)) * layer("Diffuse Color", view)
    return diffuse + layer("Glossy Direct", view) * layer("Glossy Color", view) + layer("Emission", view)


def printed_texture(pixels):
    return abs(pixels[CHECKS > 0.5].mean() / pixels[CHECKS < 0.5].mean() - 1)


@pytest.mark.parametrize("flags", ["", "--mix 0.2", "--quality realtime"])
def test_every_view_layer_still_adds_up_and_its_data_is_untouched(denoise, flags):
    before = cycles() | cycles("W", seed=20)
    write_exr(Path("in.exr"), before)
    outcome = denoise(f"in.exr -o out.exr --passes {flags}", quality=None if "realtime" in flags else "fast")
    assert (outcome.status, outcome.err) == (0, [])
    for view in "VW":
        assert_allclose(comp(view), layer("Combined", view), rtol=2e-3)
        assert_allclose(layer("Combined_key", view) + layer("Combined_rest", view), layer("Combined", view), rtol=2e-3)
        for name in ("Diffuse Direct", "Glossy Direct", "Shadow Catcher"):
            assert layer(name, view).std() < 0.35 * layer(name, view, "in.exr").std()
            assert printed_texture(layer(name, view)) < 0.03
    after = read_channels("out.exr")
    for name in before:
        if any(word in name for word in ("Crypto", "Position", "Depth", "Denoising", "Emission")):
            assert_array_equal(after[name], before[name])


def test_passes_on_disk_give_the_same_file(denoise, monkeypatch):
    write_exr(Path("in.exr"), cycles())
    denoise("in.exr -o held.exr --passes")
    monkeypatch.setattr(pass_store, "HELD_BYTES", 0)
    denoise("in.exr -o out.exr --passes")
    assert Path("out.exr").read_bytes() == Path("held.exr").read_bytes()
    assert len(list(Path().iterdir())) == 3


def test_light_that_is_in_no_pass_stays_in_the_beauty(denoise):
    write_exr(Path("in.exr"), cycles(without=["Glossy Direct"]))
    assert denoise("in.exr -o out.exr --passes").status == 0
    assert layer("Combined").mean() == pytest.approx(layer("Combined", path="in.exr").mean(), rel=0.03)


def test_an_environment_that_is_not_in_the_beauty_stays_out(denoise):
    write_exr(Path("in.exr"), cycles() | named("V.Environment", EVEN))
    assert denoise("in.exr -o out.exr --passes").err == []
    assert_allclose(comp(), layer("Combined"), rtol=2e-3)


def test_several_sets_that_simply_add_each_do(denoise):
    parts = {
        name: grain(CHECKS, seed) for seed, name in enumerate(["diffuse_direct", "diffuse_indirect", "specular_direct"])
    }
    parts["emission"] = EVEN / 10
    parts["direct"], parts["indirect"] = parts["diffuse_direct"] + parts["specular_direct"], parts["diffuse_indirect"]
    channels = named("", parts["direct"] + parts["indirect"] + parts["emission"]) | named("odd", grain(EVEN))
    for name, pixels in (parts | {"denoise_albedo": CHECKS}).items():
        channels |= named(name, pixels)
    write_exr(Path("in.exr"), channels | named("N", UP, "XYZ"))
    assert "left as it is: 'odd'" in denoise("in.exr -o out.exr --passes").err[-1]
    for names in (["direct", "indirect"], ["diffuse_direct", "diffuse_indirect", "specular_direct"]):
        total = sum(read_rgb("out.exr", name) for name in (*names, "emission"))
        assert_allclose(total, read_rgb("out.exr"), rtol=2e-3)
    assert_array_equal(read_rgb("out.exr", "odd"), grain(EVEN))


@pytest.mark.parametrize("flags", ["--passes", "--layer key --layer fill"])
def test_layers_of_any_name_that_add_up_still_do(denoise, flags):
    key, fill = grain(CHECKS, 1), grain(CHECKS / 3, 2)
    write_exr(Path("in.exr"), named("", key + fill) | named("key", key) | named("fill", fill) | named("albedo", CHECKS))
    denoise("in.exr -o alone.exr")
    assert denoise(f"in.exr -o out.exr {flags}").status == 0
    assert_array_equal(read_rgb("out.exr"), read_rgb("alone.exr"))
    assert_allclose(read_rgb("out.exr", "key") + read_rgb("out.exr", "fill"), read_rgb("out.exr"), rtol=2e-3)


def test_layer_and_the_viewers_reader_choose_the_same_guides(denoise):
    write_exr(Path("in.exr"), cycles())
    denoise("in.exr -o out.exr --layer 'Diffuse Direct'")
    denoise("in.exr -o as_color.exr --color 'Diffuse Direct'")
    assert_array_equal(layer("Diffuse Direct"), layer("Diffuse Direct", path="as_color.exr"))
    assert (read_frame(Path("in.exr"), ReadOptions(color="Shadow Catcher")).albedo == 1).all()


def test_the_noisy_beauty_is_kept_and_mixed_back(denoise):
    write_exr(Path("in.exr"), cycles())
    denoise("in.exr -o clean.exr")
    denoise("in.exr -o out.exr --keep-noisy --mix 0.25")
    noisy, clean = (layer("Combined", path=path) for path in ("in.exr", "clean.exr"))
    assert_array_equal(layer("Noisy Image"), noisy)
    assert_allclose(layer("Combined"), 0.75 * clean + 0.25 * noisy, rtol=1e-5)
    denoise("out.exr -o again.exr --keep-noisy")
    assert_array_equal(layer("Combined", path="again.exr"), clean)
    assert_array_equal(layer("Noisy Image", path="again.exr"), noisy)


@pytest.mark.parametrize("form", ["one part", "two parts"])
def test_both_eyes_are_denoised(denoise, form):
    noisy = grain(CHECKS)
    left = named("", noisy) | named("albedo", CHECKS)
    if form == "one part":
        spec, pixels = part(left | named("right", noisy) | named("albedo.right", CHECKS))
        spec.attribute("multiView", "string[2]", ("left", "right"))
        write_parts(Path("in.exr"), (spec, pixels))
    else:
        write_parts(Path("in.exr"), *(part(left, name=f"rgba.{eye}", view=eye) for eye in ("left", "right")))
    write_exr(Path("mono.exr"), left)
    denoise("mono.exr -o wanted.exr")
    assert denoise("in.exr -o out.exr").err == []
    assert_array_equal(read_rgb("out.exr", "right" if form == "one part" else ""), read_rgb("wanted.exr"))
    assert "another eye" in denoise("in.exr -o out.png").problems[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-o o.png --passes", "EXR to EXR"), ("-o o.exr --mix 2", "0 to 1"), ("-o o.exr --mix nan", "0 to 1")],
)
def test_what_cannot_be_done_is_named(denoise, flags, cause):
    write_exr(Path("in.exr"), cycles())
    outcome = denoise(f"in.exr {flags}")
    assert outcome.status and cause in outcome.problems[0] and len(list(Path().iterdir())) == 1


@pytest.mark.parametrize("flags", ["", "--temporal --motion none"])
def test_embers_keep_their_light_and_the_comp_adds_up(denoise, flags):
    Path("in").mkdir()
    for number in (1, 2):
        random, channels = np.random.default_rng(number), cycles(seed=10 * number)
        embers = ((random.random((*SIZE, 1)) < 0.004) * random.uniform(2, 40, (*SIZE, 1)) * (1, 0.4, 0.1)).astype("f")
        for name in ("Emission", "Combined", "Combined_key"):
            channels |= named(f"V.{name}", np.dstack([channels[f"V.{name}.{part}"] for part in "RGB"]) + embers)
        write_exr(Path(f"in/s.{number}.exr"), channels)
    assert denoise(f"in -o out/ --passes {flags}").status == 0
    Path("out/s.2.exr").rename("out.exr")
    assert layer("Emission").sum() == pytest.approx(embers.sum(), rel=0.01)
    assert_allclose(comp(), layer("Combined"), rtol=2e-3)
    assert_allclose(layer("Combined_key") + layer("Combined_rest"), layer("Combined"), rtol=2e-3)
