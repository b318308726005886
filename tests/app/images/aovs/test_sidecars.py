from pathlib import Path

import numpy as np
import pytest

from grainless.app.images.aovs.sidecars import sidecar_files
from grainless.app.images.errors import ImageError
from grainless.app.images.options import ReadOptions
from grainless.app.images.reader import read_frame
from grainless.app.images.sequences.listing import frames_among, group_files, list_images
from tests.app.images.files import named, speckle, unit_vectors, write_exr, write_image


def touch(folder, *names):
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


@pytest.mark.parametrize(
    "names",
    [
        "room_beauty.exr room_albedo.exr room_normal.exr",
        "room.exr Room_Albedo.EXR room-N.exr",
        "RGBA.png albedo.png N.png",
        "x_0004spp.hdr.exr x_0004spp.alb.exr x_0004spp.nrm.exr",
        "color.pfm albedo.pfm normal.pfm",
        "noisy.exr albedo.exr normals.exr",
        "noisy_10spp.png albedo_10spp.png normal_10spp.png",
        "spp4.png albedo.png normal.png",
        "shot.0012.exr shot_albedo.0012.exr shot.0012.normal.exr",
        "Image0012.exr Denoising_Albedo0012.exr Denoising_Normal0012.exr",
        "über_渲染.0001.exr über_渲染_albedo.0001.exr über_渲染_normal.0001.exr",
    ],
)
def test_guides_are_found_beside_the_colour(tmp_path, names):
    color, albedo, normal = (write_image(tmp_path / name, speckle()) for name in names.split())
    touch(tmp_path, "shot_albedo.0013.exr", "other_albedo.exr", "albedo_100spp.png", "room_specular_albedo.exr")
    origins = read_frame(color).origin.roles
    assert (origins["albedo"], origins["normal"]) == (albedo.name, normal.name)
    assert set(sidecar_files([color])[color]) == {albedo, normal}
    assert [path for path in frames_among(list_images(tmp_path)) if path.stat().st_size] == [color]


def test_files_given_together_guide_each_other_whatever_their_names(tmp_path):
    (tmp_path / "aov").mkdir()
    albedo, color = (write_image(tmp_path / name, speckle()) for name in ("aov/v2_albedo.exr", "final.exr"))
    assert group_files([albedo, color]) == [(color, (albedo,))]
    assert read_frame(color, companions=[albedo]).origin.roles["albedo"] == "v2_albedo.exr"


def test_several_sets_are_sorted_out():
    paths = list(map(Path, ["a/noisy.exr", "a/albedo.exr", "b/albedo.exr", "b/noisy.exr", "x.exr", "x_nrm.exr"]))
    assert group_files(paths) == [(paths[0], (paths[1],)), (paths[3], (paths[2],)), (paths[4], (paths[5],))]
    assert group_files([Path("albedo.exr")]) == [(Path("albedo.exr"), ())]


def test_a_folder_lists_its_frames_in_natural_order(tmp_path):
    assert frames_among(list_images(tmp_path)) == []
    frames = touch(tmp_path, "normal_day.exr", "s.9.exr", "s.10.EXR")
    touch(tmp_path, ".s.11.exr.0a.partial", "._s.9.exr", "notes.txt", "s_albedo.12.exr", "s_depth.9.exr")
    (tmp_path / "folder.exr").mkdir()
    assert frames_among(list_images(tmp_path)) == frames


def test_a_layer_in_the_file_beats_a_file_beside_it(tmp_path):
    write_image(tmp_path / "a_albedo.exr", speckle())
    assert read_frame(
        write_exr(tmp_path / "a.exr", named("", speckle()) | named("albedo", speckle()))
    ).origin.roles == {
        "color": "RGB",
        "albedo": "albedo",
    }


def test_a_named_guide_file_may_be_layered(tmp_path):
    normal = unit_vectors()
    passes = write_exr(tmp_path / "passes.exr", named("V.Combined", speckle()) | named("V.Normal", normal, "XYZ"))
    frame = read_frame(write_image(tmp_path / "a.exr", speckle()), ReadOptions(normal=str(passes)))
    np.testing.assert_array_equal(frame.normal, normal)
    with pytest.raises(ImageError, match=r"passes\.exr has several layers, and none is named as the albedo"):
        read_frame(tmp_path / "a.exr", ReadOptions(albedo=str(passes)))


def test_a_guide_of_another_size_is_refused_by_name(tmp_path):
    color = write_image(tmp_path / "a.exr", speckle())
    write_image(tmp_path / "a_albedo.exr", speckle(8, 8))
    with pytest.raises(ImageError, match=r"a\.exr: the albedo a_albedo\.exr is 8x8, but the colour is 16x12"):
        read_frame(color)
    assert read_frame(color, ReadOptions(albedo="none")).albedo is None


def test_another_pictures_bare_albedo_does_not_stop_this_one(tmp_path):
    write_image(tmp_path / "albedo.exr", speckle(8, 8))
    frame = read_frame(write_image(tmp_path / "teapot.exr", speckle()))
    assert frame.albedo is None
    assert "albedo.exr is 8x8" in frame.diagnosis.warnings[0]
