"""One file at a time: the result is OIDN's, whatever is wrong with the input."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from grainless.gpu.transfer import srgb_encode
from tests.app.cli import denoise_support
from tests.app.cli.denoise_support import listed
from tests.app.images.files import (
    assert_dithered,
    layered,
    named,
    read_channels,
    read_parts,
    read_rgb,
    write_exr,
    write_image,
)
from tests.support.oracle import FP32_TOLERANCE, oidn_denoise, psnr_db, relative_error

denoise = denoise_support.denoise
IN, OUT = Path("in.exr"), Path("out.exr")


@pytest.fixture
def small(render):
    return render.crop(48, 64)


def assert_matches(result, *images, **options):
    assert relative_error(result, oidn_denoise(*images, **{"quality": "fast"} | options)) < FP32_TOLERANCE


def model_named(path):
    return read_parts(path)[0][0].get_string_attribute("grainless_model")


@pytest.mark.parametrize("size", [(48, 64), (1, 1), (4, 4), (3, 17)])
def test_an_ordinary_render_matches_oidn_with_no_warning(denoise, render, size):
    crop = render.crop(*size)
    write_exr(IN, layered(crop))
    outcome = denoise("in.exr -o out.exr --quality balanced", quality="")
    assert (outcome.status, outcome.problems) == (0, [])
    assert "color: RGB, albedo: albedo, normal: normal" in outcome.out
    assert_matches(read_rgb(OUT), *crop[:3], quality="balanced")
    assert model_named(OUT) == "rt_hdr_alb_nrm"


@pytest.mark.parametrize("value", [np.inf, 1e10, np.nan, -5])
def test_one_bad_pixel_costs_under_half_a_decibel(denoise, small, value):
    color = small.color.copy()
    color[20, 30] = value
    write_exr(IN, layered(small, color))
    outcome = denoise("in.exr -o out.exr")
    assert outcome.status == 0
    assert [line.startswith("warning: in.exr: 1 pixel is") for line in outcome.problems] == [True]
    assert np.isfinite(read_rgb(OUT)).all()
    clean_db = psnr_db(oidn_denoise(*small[:3], quality="fast"), small.reference)
    assert psnr_db(read_rgb(OUT), small.reference) > clean_db - 0.5


def test_unsigned_normals_and_a_bright_albedo_give_oidns_result(denoise, small):
    write_exr(IN, layered(small._replace(normal=small.normal / 2 + 0.5, albedo=small.albedo * 20)))
    outcome = denoise("in.exr -o out.exr")
    assert outcome.problems == [] and "remapped" in outcome.err[0]
    assert_matches(read_rgb(OUT), small.color, small.albedo * 20, small.normal)


def test_a_normal_without_albedo_still_denoises(denoise, small):
    write_exr(IN, layered(small))
    outcome = denoise("in.exr -o out.exr --albedo none")
    assert (outcome.status, outcome.problems) == (0, [])
    assert sum("no albedo" in line for line in outcome.err) == 1
    assert_matches(read_rgb(OUT), small.color)


def test_a_png_is_denoised_as_srgb_with_linear_guides(denoise, small):
    for name, pixels in {"c": srgb_encode(small.color), "a": small.albedo, "n": small.normal / 2 + 0.5}.items():
        write_image(Path(f"{name}1.png"), pixels, "uint8")
    assert denoise("c1.png --albedo a1.png --normal n1.png -o out.png").status == 0
    color, albedo, normal = (read_rgb(f"{name}1.png") / np.float32(255) for name in "can")
    expected = oidn_denoise(color, albedo, normal * 2 - 1, quality="fast", hdr=False, srgb=True)
    assert_dithered(read_rgb("out.png"), expected * 255)


def test_white_beside_black_does_not_wrap(denoise):
    write_image(Path("in.png"), np.float32([0, 1]).repeat(16)[None, :, None] * np.ones((32, 1, 3), np.float32), "uint8")
    denoise("in.png -o out.png")
    expected = oidn_denoise(read_rgb("in.png") / 255, quality="fast", hdr=False, srgb=True)
    assert expected.max() == 1
    assert_dithered(read_rgb("out.png"), expected * 255)


def test_colour_at_zero_alpha_stays(denoise, small):
    write_exr(IN, layered(small) | {"A": np.zeros((48, 64), np.float32)})
    denoise("in.exr -o out.exr")
    assert_matches(read_rgb(OUT), *small[:3])
    assert not read_channels(OUT)["A"].any()


def test_prefiltered_guides(denoise, small):
    write_exr(IN, layered(small))
    denoise("in.exr -o out.exr --prefilter")
    guides = (oidn_denoise(getattr(small, kind), kind=kind, quality="fast") for kind in ("albedo", "normal"))
    assert_matches(read_rgb(OUT), small.color, *guides, clean_aux=True)
    assert_array_equal(read_rgb(OUT, "albedo"), small.albedo)


@pytest.mark.parametrize(
    ("flags", "guides", "options"),
    [
        ("--clean-guides", 2, {"clean_aux": True}),
        ("--exposure-scale 0.01", 2, {"input_scale": 0.01}),
        ("--transfer linear --normal none", 1, {"hdr": False}),
        ("--kind lightmap", 0, {"kind": "lightmap"}),
        ("--kind directional --color normal", 0, {"kind": "directional"}),
    ],
)
def test_each_mode_matches_oidn(denoise, small, flags, guides, options):
    write_exr(IN, layered(small))
    assert denoise(f"in.exr -o out.exr {flags}").problems == []
    if "directional" in flags:
        result = np.dstack([read_channels(OUT)[f"normal.{axis}"] for axis in "XYZ"])
        assert np.abs(result - oidn_denoise(small.normal, quality="fast", **options)).max() < 1e-4
    else:
        assert_matches(read_rgb(OUT), *small[: 1 + guides], **options)


def test_alpha_is_denoised_on_request_and_solid_areas_stay_exact(denoise, small):
    coverage = np.clip(np.linspace(-0.5, 1.5, 64), 0, 1) * np.ones((48, 1))
    alpha = (np.random.default_rng(0).binomial(4, coverage) / 4).astype(np.float32)
    write_exr(IN, layered(small) | {"A": alpha})
    denoise("in.exr -o out.exr --denoise-alpha")
    result = read_channels(OUT)["A"]
    assert np.std(result - coverage) < np.std(alpha - coverage) / 2
    assert (result[:, :8] == 0).all() and (result[:, -8:] == 1).all()
    assert model_named(OUT) == "rt_hdr_alb_nrm_small"


def test_more_layers_take_the_guides_of_their_own_view_layer(denoise, small):
    other = {"B.Combined": small.color[::-1], "B.albedo": small.albedo[::-1], "Gloss": small.color / 3}
    write_exr(IN, layered(small) | {key: plane for name in other for key, plane in named(name, other[name]).items()})
    assert denoise("in.exr -o out.exr --layer gloss --layer B").status == 0
    assert_matches(read_rgb(OUT), *small[:3])
    assert_matches(read_rgb(OUT, "Gloss"), other["Gloss"], *small[1:3])
    assert_matches(read_rgb(OUT, "B.Combined"), other["B.Combined"], other["B.albedo"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.exr -o out.exr", "absent.exr: No such file"),
        ("'absent*.exr' -o out", "no file matches"),
        ("empty.exr -o out.exr", "empty.exr is empty"),
        ("in.exr -o out.exr --albedo albeedo", "which has 'RGB', 'albedo', 'normal'"),
        ("in.exr -o out.exr --layer Gloss", "'Gloss' is not a layer of in.exr"),
        ("in.exr -o out.png --layer albedo", "only from EXR to EXR"),
        ("in.exr -o out.png --kind directional", "needs float files"),
        ("in.exr -o out.gif", "cannot write out.gif"),
        ("in.exr -o absent/out.exr", "cannot write absent/out.exr"),
        ("in.exr -o empty.exr/", "cannot write into empty.exr"),
        ("in.exr -o out.####.exr", "no frame number"),
        ("in.exr empty.exr -o out.exr", "several frames"),
        ("'line\nbreak.exr' -o out.exr", r"line\nbreak.exr"),
    ],
)
def test_a_bad_job_gets_one_line_and_writes_nothing(denoise, small, arguments, words):
    write_exr(IN, layered(small))
    Path("empty.exr").touch()
    outcome = denoise(arguments)
    assert outcome.status == 1
    assert len(outcome.err) == 1 and words in outcome.err[0]
    assert listed(".") == ["empty.exr", "in.exr"]


@pytest.mark.parametrize(
    "flags",
    ["--shard 0/2", "--shard 3/2", "--frames 9-1", "--exposure-scale nan", "--idle-timeout 3", "-o ''",
     "--kind lightmap --prefilter", "--lock-exposure --exposure-scale 1", "--prefilter --clean-guides"],
)  # fmt: skip
def test_bad_usage_exits_with_2(denoise, flags):
    outcome = denoise(f"in.exr -o out.exr {flags}")
    assert (outcome.status, len(outcome.err)) == (2, 1)


@pytest.mark.parametrize("output", ["in.exr", ".", "sub/../in.exr", "link/in.exr", "in_albedo.exr", "named.exr"])
def test_no_input_is_overwritten_by_any_name(denoise, small, output):
    paths = [write_image(Path(name), small.color) for name in ("in.exr", "in_albedo.exr", "named.exr")]
    before = [path.read_bytes() for path in paths]
    Path("sub").mkdir()
    Path("link").symlink_to(".")
    outcome = denoise(f"in.exr --normal named.exr -o {output}")
    assert outcome.status == 1 and "--overwrite" in outcome.err[0]
    assert [path.read_bytes() for path in paths] == before


def test_overwrite_replaces_the_input_and_resumes(denoise, small):
    write_exr(IN, layered(small))
    for _ in range(2):
        assert denoise("in.exr -o in.exr --overwrite --skip-existing").status == 0
        assert_matches(read_rgb(IN), *small[:3])


def test_one_file_falls_back_to_the_built_in_model_and_says_so_once(denoise, small, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))
    write_exr(IN, layered(small) | named("Gloss", small.color))
    assert denoise("in.exr -o out.exr", quality="fast").status == 1
    outcome = denoise("in.exr -o out.exr --layer Gloss", quality="")
    assert outcome.status == 0
    assert ["built-in" in line for line in outcome.problems] == [True]
    assert model_named(OUT) == "realtime"


def test_no_window_library_is_loaded(denoise, small):
    write_exr(IN, layered(small))
    code = (
        "import sys; from grainless.app.cli.main import run\n"
        "assert run('denoise in.exr -o out.exr --quality fast --backend cpu'.split()) == 0\n"
        "assert run(['inspect', 'in.exr']) == 0\n"
        "assert not {'glfw', 'imgui', 'OpenGL'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_other_peoples_files_denoise_or_are_refused_by_name(denoise, shared):
    outcome = denoise(f"'{shared}/public/openexr-images/**/*.exr' -o out")
    errors = [line for line in outcome.err if line.startswith("error")]
    assert len(errors) == 2 and "Rec709_YC.exr has subsampled" in errors[0] and "Trunks.exr is a deep" in errors[1]
    assert len(listed("out")) == len(list(shared.glob("public/openexr-images/**/*.exr"))) - 2
    assert all(np.isfinite(plane).all() for path in Path("out").iterdir() for plane in read_channels(path).values())
