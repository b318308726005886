"""Files as they come from the field: tagged colours, bad guides, empty pixels, seams and odd names."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ImageCms

from grainless.app.batch import outputs
from grainless.app.images.formats.image_file import ImageFile
from grainless.app.images.reader import read_frame
from grainless.gpu.transfer import srgb_encode
from tests.app.images.files import layered, named, part, read_channels, read_parts, read_rgb, write_exr, write_parts

from .denoise_support import grain

GREEN, GREEN_IN_AP1 = (0.05, 0.5, 0.1), (0.2051, 0.4631, 0.1428)
AP1 = 0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767


def flat(value):
    return np.full((48, 64, 3), value, np.float32)


def write_png(values, tag, payload):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    rows = b"".join(b"\0" + row.tobytes() for row in np.round(values * 65535).astype(">u2"))
    size = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    chunks = (b"IHDR", size), (tag, payload), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks))


@pytest.mark.parametrize("tag", [("chromaticities", "float[8]", AP1), ("colorInteropID", "lin_ap1_scene")])
def test_other_primaries_are_converted_for_a_png_and_kept_in_an_exr(denoise, tag):
    spec, pixels = part(named("", flat(GREEN_IN_AP1)))
    spec.attribute(*tag)
    write_parts(Path("in.exr"), (spec, pixels))
    assert denoise("in.exr -o out.png").err == denoise("in.exr -o out.exr").err == []
    assert_allclose(read_rgb("out.png")[24, 32], srgb_encode(np.float32(GREEN)) * 255, atol=3)
    assert_allclose(read_rgb("out.exr")[24, 32], GREEN_IN_AP1, rtol=0.02)


@pytest.mark.parametrize(
    ("tag", "payload", "stored", "light"),
    [
        (b"cICP", bytes([9, 16, 0, 1]), 0.5807, 1),  # 203 nits
        (b"cICP", bytes([9, 16, 0, 1]), 0.7518, 1000 / 203),
        (b"cICP", bytes([9, 18, 0, 1]), 0.75, 1),
        (b"cICP", bytes([1, 8, 0, 1]), 0.5, 0.5),
        (b"cICP", bytes([1, 13, 0, 0]), 235 / 255, 1),
        (b"gAMA", struct.pack(">I", 55556), 0.5, 0.5**1.8),
    ],
)
def test_a_tagged_curve_is_decoded_and_written_back(denoise, tag, payload, stored, light):
    write_png(flat(stored), tag, payload)
    if tag == b"cICP" and oiio.VERSION < 30100:
        (warning,) = denoise("in.png -o out.png").err
        assert "cICP tag needs OpenImageIO 3.1" in warning
        return
    assert_allclose(read_frame(Path("in.png")).color, light, rtol=2e-3)
    assert denoise("in.png -o out.png").err == []
    assert_allclose(read_frame(Path("out.png")).color[24, 32], light, rtol=0.03)


def test_an_icc_profile_is_applied_or_named(denoise):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    write_png(flat(0.5), b"iCCP", b"p\0\0" + zlib.compress(srgb))
    frame = read_frame(Path("in.png"))
    assert frame.encoding.srgb and frame.encoding.curve is None and frame.encoding.to_rec709 is None

    at = srgb.index(b"para")
    squared = srgb[:at] + b"curv" + struct.pack(">IIH", 0, 1, 2 << 8) + srgb[at + 14 :]
    write_png(flat(0.5), b"iCCP", b"p\0\0" + zlib.compress(squared))
    assert_allclose(read_frame(Path("in.png")).color, 0.25, rtol=1e-3)

    write_png(flat(0.5), b"iCCP", b"p\0\0" + zlib.compress(srgb.replace(b"rTRC", b"xxxx")))
    assert "ICC profile" in denoise("in.png -o out.png").problems[0]


@pytest.mark.parametrize("fault", ["black", "constant", "mostly noise"])
def test_useless_guides_are_named_and_left_out(denoise, render, fault):
    noise = np.random.default_rng(0).normal(0, 0.3, render.color.shape).astype(np.float32)
    guide = {"black": 0 * noise, "constant": 0 * noise + 0.5, "mostly noise": render.albedo + noise}[fault]
    write_exr(Path("in.exr"), layered(render._replace(albedo=guide, normal=0 * noise + np.float32([0, 0, 1]))))
    assert f"the albedo is {fault}" in denoise("in.exr -o out.exr").problems[0]
    denoise("in.exr -o alone.exr --albedo none")
    assert_array_equal(read_rgb("out.exr"), read_rgb("alone.exr"))


def test_flat_guides_of_a_flat_wall_are_used(denoise):
    write_exr(
        Path("in.exr"), named("", grain(flat(0.3))) | named("albedo", flat(0.5)) | named("N", flat((0, 0, 1)), "XYZ")
    )
    outcome = denoise("in.exr -o out.exr")
    assert outcome.err == [] and "alb_nrm" in outcome.out


def test_noisy_guides_get_a_note_that_names_prefilter(denoise, render):
    noise = np.random.default_rng(0).normal(0, 0.08, render.color.shape).astype(np.float32)
    write_exr(Path("in.exr"), layered(render._replace(normal=render.normal + noise)))
    assert "--prefilter" in denoise("in.exr -o out.exr").err[-1]
    assert "--prefilter" not in "".join(denoise("in.exr -o out.exr --prefilter").err)


def test_empty_pixels_stay_empty_but_fire_is_denoised(denoise):
    color, alpha = flat(0), np.zeros((48, 64), np.float32)
    color[8:24, 8:24], alpha[8:24, 8:24] = grain(flat(5))[:16, :16], 1
    color[30:, 40:] = np.random.default_rng(0).integers(2, size=(18, 24, 1))
    write_exr(Path("in.exr"), named("", color) | {"A": alpha})
    denoise("in.exr -o out.exr")
    result = read_rgb("out.exr")
    assert not result[:24][alpha[:24] == 0].any() and result[34:, 44:].min() > 0 and result[34:, 44:].std() < 0.2


def test_a_noisy_alpha_comes_close_to_the_truth(denoise):
    rows, columns = np.indices((96, 96))
    truth = np.clip((44 - np.hypot(rows - 48, columns - 48)) / 30, 0, 1)
    alpha = np.random.default_rng(0).binomial(1, truth).astype(np.float32)
    write_exr(Path("in.exr"), named("", np.dstack([alpha] * 3)) | {"A": alpha})
    denoise("in.exr -o out.exr --denoise-alpha")
    assert np.sqrt(np.mean((read_channels("out.exr")["A"] - truth) ** 2)) < 0.04


def test_a_lightmaps_rims_keep_their_light(denoise):
    rows, columns = np.indices((96, 128))
    is_island = (rows % 32 >= 4) & (columns % 32 >= 4)
    level = np.where((rows // 32 + columns // 32) % 2, 3, 0.05).astype(np.float32)
    write_exr(Path("in.exr"), named("", grain(np.dstack([level * is_island] * 3))) | {"A": is_island.astype("f")})
    denoise("in.exr -o out.exr --kind lightmap")
    result, is_rim = read_rgb("out.exr")[..., 1] / level, is_island & ((rows % 32 == 4) | (columns % 32 == 31))
    for side in (level > 1, level < 1):
        assert result[is_rim & side].mean() == pytest.approx(1, abs=0.06)
    assert not result[~is_island].any()


@pytest.mark.parametrize(("flags", "tags"), [("--wrap x", {}), ("", {"wrapmodes": "periodic,clamp"})])
def test_a_panorama_has_no_seam(denoise, flags, tags):
    write_exr(Path("in.exr"), named("", grain(np.full((64, 128, 3), 0.4, np.float32))), **tags)
    denoise(f"in.exr -o out.exr {flags}")
    result = read_rgb("out.exr")
    steps = np.abs(result - np.roll(result, 1, axis=1)).mean(axis=(0, 2))
    assert steps[0] < 2 * np.median(steps)


@pytest.mark.parametrize("suffix", ["exr", "png", "tif"])
def test_the_pixel_aspect_is_kept(denoise, suffix):
    write_exr(Path("in.exr"), named("", flat(0.5)), PixelAspectRatio=2.0)
    denoise(f"in.exr -o out.{suffix}")
    assert read_parts(f"out.{suffix}")[0][0].get_float_attribute("PixelAspectRatio") == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("compression", ["dwaa", "dwab", "b44", "pxr24"])
def test_lossy_compression_is_not_applied_twice(denoise, render, compression):
    halves = {name: plane.astype(np.float16) for name, plane in layered(render).items()}
    before = read_channels(write_exr(Path("in.exr"), halves, compression=compression))
    denoise("in.exr -o out.exr")
    for name, plane in read_channels("out.exr").items():
        assert np.array_equal(plane, before[name]) == ("." in name)


def test_latin_1_channels_and_long_names_are_denoised(denoise):
    source = write_exr(Path("渲" * 80 + ".exr"), named("", grain(flat(0.5))) | {"zone_X": flat(7)[..., 0]})
    source.write_bytes(source.read_bytes().replace(b"zone_X", b"zone_\xe9"))
    assert denoise(". -o out/").status == 0
    assert b"zone_\xe9\0" in Path("out", source).read_bytes()
    frame = read_frame(Path("out", source))
    assert frame.origin.layers == ("RGB", r"zone_\xe9") and frame.color.std() < 0.05


def test_header_text_that_is_not_utf_8_is_neither_dropped_nor_merged(denoise):
    spec = oiio.ImageSpec(16, 16, 9, "half")
    spec.channelnames = ("R", "G", "B", "eyeX.R", "eyeX.G", "eyeX.B", "zoneX", "zoneY", "Größe")
    spec.attribute("multiView", "string[2]", ("left", "eyeX"))
    spec.attribute("Artist", "RenXe")
    output = oiio.ImageOutput.create("exr")
    assert output.open("in.exr", spec) and output.write_image(np.full((16, 16, 9), 0.5, np.float32)) and output.close()
    stored = Path("in.exr").read_bytes()
    for name, latin in (b"eyeX", b"eye\xe9"), (b"zoneX", b"zone\xe8"), (b"zoneY", b"zone\xe9"), (b"RenXe", b"Ren\xe9e"):
        stored = stored.replace(name, latin)
    Path("in.exr").write_bytes(stored)
    with ImageFile(Path("in.exr")) as image:
        assert image.parts[0].eyes == ("left", r"eye\xe9")
        assert {r"zone\xe8", r"zone\xe9", "Größe"} <= {layer.name for layer in image.layers}
    assert denoise("in.exr -o out.tif").status == 0
    assert b"Ren\xe9e" in Path("out.tif").read_bytes()


def test_overwriting_keeps_the_link_and_the_mode(denoise):
    target = write_exr(Path("target.exr"), named("", grain(flat(0.5))))
    target.chmod(0o640)
    Path("link.exr").symlink_to(target)
    assert denoise("link.exr -o link.exr --overwrite").status == 0
    assert (
        Path("link.exr").is_symlink()
        and target.stat().st_mode & 0o777 == 0o640
        and read_frame(target).origin.denoised_with
    )


def test_a_dangling_link_is_reported_and_the_rest_go_on(denoise):
    write_exr(Path("s.1.exr"), named("", flat(0.5)))
    Path("s.2.exr").symlink_to("gone.exr")
    outcome = denoise(". -o out/")
    assert outcome.status == 1 and "s.2.exr" in outcome.problems[0] and Path("out/s.1.exr").exists()


@pytest.mark.parametrize("renders", [1, 2])
def test_a_frame_that_is_rendered_again_is_redone_or_refused(denoise, monkeypatch, renders):
    write_exr(Path("in.exr"), named("", flat(0.2)))
    levels, real = [0.6, 0.4][:renders], outputs.write_result

    def render_again(*arguments, **options):
        if levels:
            os.replace(write_exr(Path("new.exr"), named("", flat(levels.pop()))), "in.exr")  # noqa: PTH105
        return real(*arguments, **options)

    monkeypatch.setattr(outputs, "write_result", render_again)
    outcome, frame = denoise("in.exr -o in.exr --overwrite"), read_frame(Path("in.exr"))
    assert frame.color.mean() == pytest.approx(0.6, rel=0.02)
    assert (outcome.status, frame.origin.denoised_with is None) == (renders - 1, renders == 2)
    assert ["changed while" in line for line in outcome.problems] == [True] * (renders - 1)
