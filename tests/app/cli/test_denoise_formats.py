"""Mattes, inks, DPX, and gradients in 8 bits."""

import json
import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.images.reader import read_frame
from grainless.gpu.transfer import srgb_decode, srgb_encode
from tests.app.cli.denoise_support import listed
from tests.app.images.files import layered, named, read_parts, read_rgb, speckle, write_exr, write_image
from tests.support.oracle import oidn_denoise

KEY, NAMES = "cryptomatte/0a1b2c3/", {"sofa": "3f800000", "Tür": "40000000"}
MATTE = named("crypto_object00", speckle(24, 32, 4), "RGBA")


def with_sidecar(render, name="names.json"):
    Path("in").mkdir()
    write_exr(Path("in/s.exr"), layered(render.crop(24, 32)) | MATTE, **{KEY + "manif_file": name})


def stated(path, name):
    return read_parts(path)[0][0].getattribute(KEY + name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mattes_names_go_with_it_to_another_folder(denoise, render, encoding):
    with_sidecar(render)
    Path("in/names.json").write_text(json.dumps(NAMES, ensure_ascii=False), encoding)
    assert denoise("in/s.exr -o out/").status == denoise("in/s.exr -o in/clean.exr").status == 0
    assert (json.loads(stated("out/s.exr", "manifest")), stated("out/s.exr", "manif_file")) == (NAMES, None)
    assert (stated("in/clean.exr", "manifest"), stated("in/clean.exr", "manif_file")) == (None, "names.json")


@pytest.mark.parametrize("text", [None, '{"password": "hunter2"}', "[1"])
def test_a_file_that_is_no_manifest_is_pointed_to_and_not_copied(denoise, render, text):
    with_sidecar(render)
    if text:
        Path("in/names.json").write_text(text)
    assert "names cannot be read" in denoise("in/s.exr -o out/").err[-1]
    assert stated("out/s.exr", "manifest") is None
    assert os.path.normpath(f"out/{stated('out/s.exr', 'manif_file')}") == os.path.normpath("in/names.json")


@pytest.mark.parametrize(
    "name",
    [
        "s.crypto_object01.0001",
        "s_CryptoMaterial02_0001",
        "s.uCryptoAsset00.0001",
        "s.cryptomatte_object.01.0001",
        "s.0001.crypto00",
        "other.CryptoObject.0001",
    ],
)
def test_a_folder_run_leaves_a_mattes_file_alone(denoise, name):
    Path("in").mkdir()
    for each in ("s.beauty.0001", "crypto_advert.0001", name):
        write_image(Path(f"in/{each}.exr"), speckle())
    assert (
        denoise("in -o out").status == denoise(" ".join(f"in/{each}" for each in listed("in")) + " -o all").status == 0
    )
    assert listed("out") == listed("all") == ["crypto_advert.0001.exr", "s.beauty.0001.exr"]


@pytest.mark.parametrize(
    ("channels", "attributes"),
    [
        (named("crypto_object", speckle(24, 32)) | MATTE, {}),
        (named("Props", speckle()) | named("Props00", speckle(channels=4), "RGBA"), {KEY + "name": "Props"}),
        (named("ViewLayer.Depth", speckle(channels=1), "Z"), {}),
    ],
)
def test_a_file_of_mattes_alone_is_not_denoised(denoise, channels, attributes):
    before = write_exr(Path("a.exr"), channels, **attributes).read_bytes()
    outcome = denoise("a.exr -o a.exr --overwrite")
    assert outcome.status == 1 and ["only mattes" in line for line in outcome.err] == [True]
    write_image(Path("b.exr"), speckle())
    outcome = denoise(". -o . --overwrite")
    assert outcome.status == 0 and "only mattes" in outcome.err[-1] and Path("a.exr").read_bytes() == before
    assert denoise(f"a.exr -o forced.exr --color {next(iter(channels)).rpartition('.')[0]}").status == 0


def test_any_light_is_preferred_to_a_matte(tmp_path):
    path = write_exr(
        tmp_path / "a.exr", MATTE | named("crypto_object", speckle(24, 32)) | named("key", speckle(24, 32))
    )
    assert read_frame(path).origin.roles["color"] == "key"


def write_inks(path, inks, photometric=5):
    """OpenImageIO cannot write these in 16 bits."""
    height, width, count = inks.shape
    data = np.round(inks * 65535).astype("<u2").tobytes()
    tags = {256: width, 257: height, 258: 16, 259: 1, 262: photometric, 273: 8, 277: count, 279: len(data)}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes(
        b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + directory + bytes(4)
    )


def test_cmyk_keeps_its_16_bits_as_rgb_and_says_so(denoise, render):
    color = srgb_encode(render.crop(24, 32).color.clip(0, 1))
    write_inks(Path("in.tif"), np.dstack([1 - color, np.zeros((24, 32))]))
    assert "CMYK" in denoise("in.tif -o out.tif").err[-1]
    assert_allclose(read_rgb("out.tif") / 65535, oidn_denoise(color, quality="fast", hdr=False, srgb=True), atol=3e-4)


@pytest.mark.parametrize(("channels", "photometric"), [(5, 5), (3, 8)], ids=["CMYK and alpha", "Lab"])
def test_a_tiff_that_would_be_misread_is_refused(denoise, channels, photometric):
    write_inks(Path("in.tif"), speckle(channels=channels), photometric)
    outcome = denoise("in.tif -o out.tif")
    assert outcome.status == 1 and "convert it to RGB" in outcome.err[-1]


@pytest.mark.parametrize("endian", ["big", "little"])
@pytest.mark.parametrize("transfer", ["Printing density", "Linear", "ITU-R 709-4"])
def test_dpx_is_read_as_its_header_says_and_written_as_it_came(denoise, render, transfer, endian):
    linear = render.crop(24, 32).color.clip(0.02, 4 if transfer == "Printing density" else 1)
    black = 10 ** ((95 - 685) / 300)
    log = (685 + 300 * np.log10(linear * (1 - black) + black)) / 1023
    codes = {"Printing density": log, "Linear": linear}.get(transfer, srgb_encode(linear))
    header = {"oiio:BitsPerSample": 10, "dpx:Transfer": transfer, "DocumentName": "reel 1"}
    Path("in").mkdir()
    frame = read_frame(write_image(Path("in/s.1.dpx"), codes, "uint16", **header, **{"oiio:Endian": endian}))
    assert_allclose(srgb_decode(frame.color) if frame.encoding.srgb else frame.color, linear, rtol=0.01, atol=1e-3)
    assert denoise("in -o out").status == denoise("in/s.1.dpx -o out.exr").status == 0
    assert {name: read_parts("out/s.1.dpx")[0][0].getattribute(name) for name in header} == header
    result = read_frame(Path("out/s.1.dpx"))
    assert_allclose(
        srgb_decode(result.color) if result.encoding.srgb else result.color, read_rgb("out.exr"), rtol=0.01, atol=1e-3
    )


def dark_ramp():
    return srgb_decode(np.linspace(0.10, 0.13, 256, dtype=np.float32))[None, :, None] * np.ones((128, 1, 3), np.float32)


@pytest.mark.parametrize("name", ["out.png", "out.jpg", "out.png --exposure 0", "out.mp4"])
def test_a_slow_gradient_does_not_break_into_bands(denoise, name):
    # Labelled as denoised, so that the gradient reaches the writer as smooth as it is.
    write_image(Path("in.exr"), dark_ramp(), grainless_model="realtime")
    denoise(f"in.exr -o {name}")
    exact = srgb_encode(dark_ramp())
    if name == "out.mp4":
        with av.open(name) as movie:
            error = next(movie.decode(video=0)).to_ndarray()[:128] - (16 + 219 * exact @ (0.2126, 0.7152, 0.0722))
    else:
        error = (read_rgb(name.split()[0]) - 255 * exact)[..., 1]
    assert np.abs(error.mean(axis=0)).max() < 0.25


def test_dither_leaves_a_value_on_a_level_there(denoise):
    write_image(Path("in.png"), speckle(256, 256), "uint8")
    denoise("in.png -o once.png")
    denoise("once.png -o twice.png")
    assert_array_equal(read_rgb("twice.png"), read_rgb("once.png"))
