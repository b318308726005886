import struct

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.images.formats.image_file import ImageFile
from grainless.app.images.reader import read_frame, read_picture
from grainless.app.images.writer import write_pixels, write_result
from grainless.gpu.transfer import srgb_decode, srgb_encode
from grainless.weights.errors import GrainlessError
from tests.app.images import files
from tests.app.images.files import (
    assert_dithered,
    named,
    part,
    read_channels,
    read_parts,
    read_rgb,
    speckle,
    write_exr,
    write_image,
)

RESULT = speckle(seed=9)


def export(source, name, result=RESULT):
    frame = read_frame(source)
    write_result(source.with_name(name), frame, frame.color if result is None else result, model="m", source=source)
    return source.with_name(name)


def header(spec):
    attributes = {each.name: each.value for each in spec.extra_attribs if not each.name.startswith("grainless")}
    return attributes, str(spec.roi), str(spec.roi_full), spec.tile_width, spec.channelnames


def assert_only_changed(source, output, changed):
    before, after = read_parts(source), read_parts(output)
    assert [header(spec) for spec, _ in after] == [header(spec) for spec, _ in before]
    for (_, old), (_, new) in zip(before, after, strict=True):
        for name, plane in old.items():
            assert new[name].dtype == plane.dtype
            assert new[name].tobytes() == changed.get(name, plane).astype(plane.dtype).tobytes(), name


@pytest.mark.parametrize("compression", ["none", "rle", "zips", "zip", "piz"])
@pytest.mark.parametrize("layout", [{}, {"tile": 16}, {"openexr:lineOrder": "decreasingY"}])
def test_all_but_the_beauty_survives_bit_for_bit(tmp_path, compression, layout):
    depth, result = speckle(40, 20, 1)[..., 0] * 1e37, speckle(40, 20, seed=9)
    depth[0, :3] = np.nan, np.inf, -0.0
    channels = named("", speckle(40, 20, 4).astype(np.float16), "RGBA") | named("Gloss", speckle(40, 20)) | {"Z": depth}
    source = write_exr(tmp_path / "in.exr", channels, compression=compression, artist="Zoë", take=7, **layout)
    assert_only_changed(source, export(source, "out.exr", result), named("", result))


@pytest.mark.parametrize("data", [(3, 2), (-20, -20), (500, 0)])
@pytest.mark.parametrize("display", [(0, 0, 40, 30), (5, 5, 4, 4)])
def test_both_windows_are_kept(tmp_path, data, display):
    source = write_exr(tmp_path / "in.exr", named("", speckle()), data=data, display=display)
    assert_only_changed(source, export(source, "out.exr"), named("", RESULT))
    frame = read_frame(source)
    write_result(tmp_path / "new.exr", frame, RESULT, model="m")
    written = read_picture(tmp_path / "new.exr")
    assert (written.geometry.data_window, written.geometry.display_window) == (
        frame.geometry.data_window,
        frame.geometry.display_window,
    )


def test_combined_takes_the_result_and_even_lossy_parts_are_untouched(tmp_path):
    source = files.write_parts(
        tmp_path / "in.exr",
        part(named("V.Noisy Image", speckle(channels=4), "RGBA"), name="V.Noisy Image"),
        part(named("V.Gloss", speckle(seed=1).astype(np.float16)), name="V.Gloss", compression="dwaa"),
        part(named("V.Combined", speckle(channels=4, seed=2), "RGBA"), name="V.Combined", note="mine"),
    )
    assert_only_changed(source, export(source, "out.exr"), named("V.Combined", RESULT))


@pytest.mark.parametrize("compression", ["pxr24", "b44", "dwaa", "dwab"])
def test_a_lossy_part_keeps_its_compression(tmp_path, compression):
    flat = np.full((12, 16, 3), 0.25, np.float32)
    source = write_exr(tmp_path / "in.exr", named("", speckle().astype(np.float16)), compression=compression)
    output = export(source, "out.exr", flat)
    assert_allclose(read_rgb(output), flat, rtol=0.02)
    assert header(read_parts(output)[0][0]) == header(read_parts(source)[0][0])


def test_object_ids_and_unknown_attributes_survive(tmp_path):
    ids = np.random.default_rng(0).integers(2**32, size=(12, 16), dtype=np.uint32)
    source = write_exr(tmp_path / "in.exr", named("", speckle()) | {"id": ids.view(np.float32)}, studio="12345678")
    data = source.read_bytes().replace(b"id\0" + struct.pack("<i", 2), b"id\0" + struct.pack("<i", 0))
    source.write_bytes(data.replace(b"studio\0string", b"studio\0secret"))
    output = export(source, "out.exr")
    assert_array_equal(read_channels(output)["id"], ids)
    assert b"studio\0secret\0" + struct.pack("<i", 8) + b"12345678" in output.read_bytes()


def test_mip_levels_are_remade_for_the_beauty_and_kept_for_the_rest(tmp_path):
    source, output = tmp_path / "in.exr", oiio.ImageOutput.create("exr")
    for level, side in enumerate([16, 8, 4, 2, 1]):
        spec, pixels = part(named("", speckle(side, side, 4), "RGBA"), tile=16, textureformat="Plain Texture")
        assert output.open(str(source), spec, "AppendMIPLevel" if level else "Create") and output.write_image(pixels)
    del output  # close() leaves a mip-mapped file open
    result = speckle(16, 16, seed=9)
    ((_, level),) = read_parts(export(source, "out.exr", result), level=1)
    assert_array_equal(level["A"], speckle(8, 8, 4)[..., 3])
    assert_allclose(level["R"], result[..., 0].reshape(8, 2, 8, 2).mean(axis=(1, 3)), atol=1e-5)


def test_a_bright_result_stays_finite_in_half(tmp_path):
    source = write_image(tmp_path / "in.exr", speckle(), "half")
    assert (read_rgb(export(source, "out.exr", RESULT + 1e5)) == 65504).all()


@pytest.mark.parametrize(
    ("suffix", "stored"), [("exr", "float"), ("pfm", "float"), ("png", "uint16"), ("tif", "uint8")]
)
def test_grey_stays_grey(tmp_path, suffix, stored):
    output = export(write_image(tmp_path / f"in.{suffix}", speckle(channels=1), stored), f"out.{suffix}")
    ((spec, _),) = read_parts(output)
    assert (spec.nchannels, str(spec.format)) == (1, stored)
    if stored == "uint8":
        assert_dithered(read_picture(output).color[..., 0] * 255, RESULT.mean(axis=2) * 255)
    else:
        assert_allclose(read_picture(output).color[..., 0], RESULT.mean(axis=2), atol=2e-3)


@pytest.mark.parametrize("name", ["out.png", "out.jpg"])
def test_eight_bits_are_srgb_and_never_wrap(tmp_path, name):
    result = np.float32([-0.1, 0, 0.18, 1, 1.01, 1e30]).repeat(8)[None, :, None] * np.ones((8, 1, 3), np.float32)
    output = export(write_image(tmp_path / "in.exr", result.clip(0, 1)), name, result)
    assert_allclose(read_rgb(output)[4, 4::8, 0].astype(int), [0, 0, 118, 255, 255, 255], atol=1)


def test_a_png_has_straight_alpha_and_no_dark_fringe(tmp_path):
    alpha = np.float32([1, 0.5, 0.1, 0])[None, :, None]
    grey = srgb_decode(np.float32([118 / 255]))
    color = np.where(alpha > 0, grey * alpha, 1).repeat(3, 2)  # a glow where nothing covers the pixel
    output = export(write_image(tmp_path / "in.exr", np.dstack([color, alpha])), "out.png", None)
    assert read_rgb(output)[0, :, 0].tolist() == [118, 118, 118, 255]
    assert read_channels(output)["A"][0].tolist() == [255, 128, 26, 0]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("stored", ["uint8", "uint16"])
@pytest.mark.parametrize("straight", [0, 1])
def test_integer_files_come_back_as_they_went_in(tmp_path, suffix, stored, straight):
    pixels = speckle(channels=4)
    pixels[0, :, 3] = 0
    attributes = {"oiio:UnassociatedAlpha": straight, "Artist": "Zoe"}
    source = write_image(tmp_path / f"in.{suffix}", pixels, stored, **attributes)
    ((spec, channels),) = read_parts(export(source, f"out.{suffix}", None))
    assert spec.get_string_attribute("Artist") == "Zoe"
    for name, plane in read_channels(source).items():
        assert channels[name].dtype == plane.dtype
        assert_array_equal(channels[name], plane)


def test_a_tiffs_other_pages_are_kept(tmp_path):
    source = files.write_parts(tmp_path / "in.tif", part(named("", speckle())), part(named("", speckle(5, 6))))
    first, second = (np.dstack(list(channels.values())) for _, channels in read_parts(export(source, "out.tif")))
    assert_array_equal(first, RESULT)
    assert_array_equal(second, speckle(5, 6))


@pytest.mark.parametrize("suffix", ["exr", "pfm", "hdr"])
def test_float_formats_get_linear_light(tmp_path, suffix):
    output = export(write_image(tmp_path / "in.png", speckle(), "uint8"), f"out.{suffix}")
    assert_allclose(read_rgb(output), srgb_decode(RESULT), atol=0.01 if suffix == "hdr" else 0)
    assert read_frame(output).encoding.hdr


def test_a_format_without_windows_gets_the_display_window(tmp_path):
    source = write_exr(tmp_path / "in.exr", named("", speckle()), data=(-6, 3), display=(0, 0, 20, 10))
    expected = np.zeros((10, 20, 3))
    expected[3:, :10] = srgb_encode(RESULT[:7, 6:]) * 255
    assert_dithered(read_rgb(export(source, "out.png")), expected)


@pytest.mark.parametrize("source", ["exr", "png", "tif", "jpg"])
@pytest.mark.parametrize("suffix", ["exr", "hdr", "png", "tif", "jpg"])
def test_the_model_is_named_in_the_metadata(tmp_path, source, suffix):
    first = export(write_image(tmp_path / f"in.{source}", speckle()), f"über_渲染.0001.{source}")
    write_result(tmp_path / f"again.{suffix}", read_frame(first), RESULT, model="newer", source=first)
    with ImageFile(tmp_path / f"again.{suffix}") as image:
        assert image.denoised_with == "newer"


@pytest.mark.parametrize("channels", [3, 4])
def test_a_screenshot_is_stored_as_given(tmp_path, channels):
    pixels = (speckle(channels=channels) * 255).astype(np.uint8)[::-1]
    write_pixels(tmp_path / "a.png", pixels)
    assert_array_equal(np.dstack(list(read_channels(tmp_path / "a.png").values())), pixels)


@pytest.mark.parametrize("name", ["absent/out.exr", "absent/out.png", "in.exr/out.exr", "folder.png", "out.gif"])
def test_an_unwritable_output_is_named(tmp_path, name):
    source = write_image(tmp_path / "in.exr", speckle())
    (tmp_path / "folder.png").mkdir()
    with pytest.raises(GrainlessError, match=f"cannot write .*{name.rpartition('/')[2]}: "):
        write_result(tmp_path / name, read_frame(source), RESULT, model="m", source=source)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.png", "in.exr"]


@pytest.mark.parametrize("suffix", ["exr", "pfm", "hdr", "png", "tif", "jpg"])
def test_a_disk_that_fills_at_any_point_leaves_the_old_output(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    source = write_image(tmp_path / "in.exr", speckle())
    output = export(source, f"out.{suffix}")
    old, limits = output.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room_bytes in (0, 100, len(old) // 2, len(old) - 2):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
        try:
            with pytest.raises(GrainlessError, match=rf"cannot write .*out\.{suffix}: File too large"):
                export(source, output.name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert output.read_bytes() == old
        assert sorted(tmp_path.iterdir()) == [source, output]
