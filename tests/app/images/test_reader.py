import os
import struct
import tracemalloc
import zlib

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from grainless.app.frame import Rect
from grainless.app.images.errors import ImageError, IncompleteImageError
from grainless.app.images.options import ReadOptions
from grainless.app.images.reader import read_frame, read_pass, read_picture
from grainless.gpu.transfer import srgb_decode
from tests.app.images.files import named, part, speckle, unit_vectors, write_exr, write_image, write_parts

SUFFIXES = ["exr", "pfm", "hdr", "png", "tif", "jpg"]


@pytest.mark.parametrize(
    ("name", "stored", "hdr", "tolerance"),
    [
        ("a.exr", "half", True, 1e-3),
        ("a.pfm", "float", True, 0),
        ("a.hdr", "float", True, 1e-2),
        ("a.tif", "float", True, 0),
        ("a.tif", "uint16", False, 1e-5),
        ("a.tif", "uint8", False, 2e-3),
        ("a.png", "uint16", False, 1e-5),
        ("a.png", "uint8", False, 2e-3),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_formats(tmp_path, name, stored, hdr, tolerance, channels):
    pixels = speckle(channels=3 if name == "a.hdr" else channels)
    frame = read_frame(write_image(tmp_path / name, pixels, stored))
    assert_allclose(frame.color, np.broadcast_to(pixels, (12, 16, 3)), atol=tolerance, rtol=0)
    assert (frame.encoding.hdr, frame.encoding.srgb, frame.diagnosis.warnings) == (hdr, not hdr, ())


@pytest.mark.parametrize("compression", ["none", "rle", "zips", "zip", "piz", "pxr24", "b44", "b44a", "dwaa", "dwab"])
@pytest.mark.parametrize("tile", [0, 32])
def test_every_exr_compression(tmp_path, compression, tile):
    ramp = np.broadcast_to(np.linspace(0.2, 1, 300)[:, None, None], (300, 40, 3)).astype(np.float16)
    path = write_exr(tmp_path / "a.exr", named("", ramp), data=(-3, 7), compression=compression, tile=tile)
    assert_allclose(read_frame(path).color, ramp, rtol=0.03)


@pytest.mark.parametrize(("order", "scale"), [("<f4", b"-1.0"), (">f4", b"1.0")])
def test_pfm_of_either_byte_order_equals_the_exr(tmp_path, order, scale):
    (tmp_path / "a.pfm").write_bytes(b"PF\n16 12\n%b\n%b" % (scale, speckle()[::-1].astype(order).tobytes()))
    exr = write_image(tmp_path / "a.exr", speckle())
    assert_array_equal(read_frame(tmp_path / "a.pfm").color, read_frame(exr).color)


def test_the_transfer_follows_the_file_and_can_be_overridden(tmp_path):
    def transfer(path, choice=None):
        frame = read_frame(path, ReadOptions(transfer=choice))
        assert_allclose(frame.color, speckle(), atol=1e-4)
        return frame.encoding.hdr, frame.encoding.srgb

    linear = write_image(tmp_path / "a.png", speckle(), "uint16", **{"oiio:ColorSpace": "lin_rec709_scene"})
    assert transfer(linear) == (False, False)
    assert transfer(linear, "srgb") == (False, True)
    assert transfer(linear, "hdr") == (True, False)
    assert transfer(write_image(tmp_path / "b.exr", speckle(), colorInteropID="srgb_rec709_scene")) == (False, True)


def test_integer_guides_are_neither_colour_managed_nor_premultiplied(tmp_path):
    albedo, normal, alpha = speckle(), unit_vectors(), speckle(channels=1, seed=2)
    write_image(tmp_path / "albedo.png", np.dstack([albedo, alpha]), "uint8", **{"oiio:ColorSpace": "sRGB"})
    write_image(tmp_path / "normal.png", np.dstack([normal / 2 + 0.5, alpha]), "uint8")
    frame = read_frame(write_image(tmp_path / "color.png", speckle(), "uint8"))
    assert_allclose(frame.albedo, albedo, atol=2e-3)
    assert_allclose(frame.normal, normal, atol=4e-3)


def test_integer_normals_with_negatives_cut_off_are_not_remapped(tmp_path):
    floor = np.broadcast_to(np.float32([0, 1, 0]), (12, 16, 3))
    write_image(tmp_path / "N.png", floor, "uint8")
    frame = read_frame(write_image(tmp_path / "RGBA.png", speckle(), "uint8"))
    assert_array_equal(frame.normal, floor)
    assert "cut off" in frame.diagnosis.notices[0].text


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_straight_alpha_is_multiplied_in_linear_light(tmp_path, name):
    pixels = speckle(channels=4)
    frame = read_frame(write_image(tmp_path / name, pixels, "uint16"))
    assert_allclose(srgb_decode(frame.color), srgb_decode(pixels[..., :3]) * pixels[..., 3:], atol=1e-4)


def test_rgba_colour_and_a_one_channel_albedo(tmp_path):
    color, albedo = speckle(channels=4), speckle(channels=1, seed=1)
    write_image(tmp_path / "a_albedo.exr", albedo)
    frame = read_frame(write_image(tmp_path / "a.exr", color))
    assert_array_equal(np.dstack([frame.color, frame.alpha]), color)
    assert_array_equal(frame.albedo, np.dstack([albedo] * 3))


@pytest.mark.parametrize("prefixed", [True, False])
def test_guides_are_found_in_any_part(tmp_path, prefixed):
    layers = {"V.Gloss": speckle(seed=1), "V.albedo": speckle(seed=2), "V.Combined": speckle(seed=3)}
    parts = (part(named(name * prefixed, pixels), name=name) for name, pixels in layers.items())
    path = write_parts(tmp_path / "a.exr", *parts)
    frame = read_frame(path)
    assert frame.origin.layers == tuple(layers)
    assert_array_equal(frame.color, layers["V.Combined"])
    assert_array_equal(frame.albedo, layers["V.albedo"])
    assert_array_equal(read_pass(path, read_frame(path), "V.Gloss")[0].color, layers["V.Gloss"])


def test_each_eye_of_a_stereo_pair_has_its_own_guides(tmp_path):
    parts = [
        part(named(prefix, speckle(seed=seed)), name=f"{prefix or 'rgba'}.{eye}", view=eye)
        for seed, (eye, prefix) in enumerate([("left", ""), ("left", "albedo"), ("right", ""), ("right", "albedo")])
    ]
    path = write_parts(tmp_path / "a.exr", *parts)
    assert_array_equal(read_frame(path).albedo, speckle(seed=1))
    assert_array_equal(read_frame(path, ReadOptions(color="rgba.right")).albedo, speckle(seed=3))


def test_a_cropped_guide_part_is_put_in_place(tmp_path):
    cropped = part(named("albedo", speckle(4, 5)), data=(3, 2), display=(0, 0, 16, 12), name="albedo")
    path = write_parts(tmp_path / "a.exr", part(named("", speckle()), name="rgba"), cropped)
    expected = np.zeros((12, 16, 3), np.float32)
    expected[2:6, 3:8] = speckle(4, 5)
    assert_array_equal(read_frame(path).albedo, expected)
    assert_array_equal(read_pass(path, read_frame(path), "albedo")[0].color, expected)


def test_windows_are_reported(tmp_path):
    frame = read_frame(write_exr(tmp_path / "a.exr", named("", speckle()), data=(-4, 50), display=(1, 2, 30, 20)))
    assert (frame.geometry.data_window, frame.geometry.display_window) == (Rect(-4, 50, 16, 12), Rect(1, 2, 30, 20))


def test_a_picture_is_the_renderers_result_not_its_noisy_input(tmp_path):
    channels = named("V.Combined", speckle(seed=1)) | named("V.Noisy Image", speckle()) | named("V.albedo", speckle())
    picture = read_picture(write_exr(tmp_path / "a.exr", channels))
    assert_array_equal(picture.color, speckle(seed=1))
    assert picture.albedo is None


def test_the_content_decides_the_format_not_the_name(tmp_path):
    path = write_image(tmp_path / "a.exr", speckle()).rename(tmp_path / "what?.png")
    assert_array_equal(read_frame(path).color, speckle())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_cut_anywhere_is_incomplete_and_the_libraries_stay_quiet(tmp_path, suffix, capfd):
    path = write_image(tmp_path / f"a.{suffix}", speckle(40, 40))
    whole = path.read_bytes()
    for size in [*range(0, 40, 3), *range(40, int(len(whole) * 0.97), len(whole) // 23)]:
        path.write_bytes(whole[:size])
        with pytest.raises(IncompleteImageError, match=rf"a\.{suffix} is (empty|incomplete)"):
            read_frame(path)
    assert capfd.readouterr().err == ""


def test_a_cut_in_a_part_that_is_not_needed_still_counts(tmp_path):
    parts = part(named("", speckle()), name="rgba"), part({"Z": speckle()[..., 0]}, name="depth")
    path = write_parts(tmp_path / "a.exr", *parts)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(IncompleteImageError):
        read_frame(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_bytes_give_a_frame_or_a_plain_error(tmp_path, suffix, capfd):
    path = write_image(tmp_path / f"a.{suffix}", speckle())
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.integers(min(len(whole), random.choice([20, 400])))] = random.integers(256)
        path.write_bytes(damaged)
        try:
            assert read_frame(path).color.shape[2] == 3
        except ImageError as error:
            refused += 1
            assert path.name in str(error) and "\n" not in str(error)
    assert refused
    assert capfd.readouterr().err == ""


def test_what_is_no_image_is_refused_by_name(tmp_path):
    (tmp_path / "text.exr").write_text("not pixels")
    (tmp_path / "folder.exr").mkdir()
    causes = {"text.exr": "not an image", "folder.exr": "a folder", "absent.exr": "No such file"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.exr")
        causes["pipe.exr"] = "not an image"
    for name, cause in causes.items():
        with pytest.raises(ImageError, match=f"{name}.*{cause}") as caught:
            read_frame(tmp_path / name)
        assert not isinstance(caught.value, IncompleteImageError)


def test_a_deep_image_is_refused(tmp_path):
    spec = oiio.ImageSpec(2, 2, 5, "float")
    spec.channelnames, spec.deep = ("R", "G", "B", "A", "Z"), True
    samples = oiio.DeepData()
    samples.init(spec)
    samples.set_samples(0, 1)
    output = oiio.ImageOutput.create("exr")
    assert output.open(str(tmp_path / "a.exr"), spec) and output.write_deep_image(samples) and output.close()
    with pytest.raises(ImageError, match=r"a\.exr is a deep EXR"):
        read_frame(tmp_path / "a.exr")


def test_a_subsampled_image_is_refused(tmp_path):
    path = write_exr(tmp_path / "a.exr", named("", speckle(), ("Y", "RY", "BY")))
    entry = b"RY\0" + struct.pack("<i4x", 2)
    path.write_bytes(path.read_bytes().replace(entry + struct.pack("<2i", 1, 1), entry + struct.pack("<2i", 2, 2)))
    with pytest.raises(ImageError, match=r"a\.exr has subsampled"):
        read_frame(path)


def claim_size(path, side):
    data = path.read_bytes()
    if path.suffix == ".exr":
        data = data.replace(struct.pack("<4i", 0, 0, 15, 11), struct.pack("<4i", 0, 0, side - 1, side - 1))
    elif path.suffix == ".png":
        header = b"IHDR" + struct.pack(">2I", side, side) + data[24:29]
        data = data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    elif path.suffix == ".jpg":
        data = data.replace(struct.pack(">B2H", 8, 12, 16), struct.pack(">B2H", 8, *[min(side, 65500)] * 2))
    elif path.suffix == ".tif":
        for tag, size in ((256, 16), (257, 12)):
            data = data.replace(struct.pack("<2H2I", tag, 3, 1, size), struct.pack("<2H2I", tag, 4, 1, side))
    else:
        data = data.replace(b"16 12", b"%d %d" % (side, side)).replace(b"-Y 12 +X 16", b"-Y %d +X %d" % (side, side))
    path.write_bytes(data)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("side", [16385, 60_000, 900_000])
def test_a_header_over_the_limit_is_refused_before_allocating(tmp_path, suffix, side):
    path = write_image(tmp_path / f"a.{suffix}", speckle())
    claim_size(path, side)
    tracemalloc.start()
    with pytest.raises(ImageError, match=rf"a\.{suffix} is too large.*16384x16384"):
        read_frame(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10_000_000
