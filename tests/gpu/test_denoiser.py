"""The public interface: arrays in and out, errors, and the choice of model."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from grainless.gpu import Denoiser, GrainlessError
from grainless.weights.catalogue import BUILT_IN
from grainless.weights.store import WeightStore
from grainless.weights.tza import read_tza, write_tza
from tests.support.oracle import relative_error

IMAGE = np.full((8, 8, 3), 0.5, np.float32)


@pytest.fixture
def denoiser():
    with Denoiser(quality="fast", backend="cpu") as opened:
        yield opened


@pytest.fixture
def intel_file():
    return WeightStore().find("rt_hdr")


@pytest.fixture
def empty_cache(intel_file, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path))
    return tmp_path


def test_the_caller_owns_each_result(denoiser, render):
    first = denoiser(render.color)
    kept = first.copy()
    denoiser(render.albedo)
    assert first.dtype == np.float32
    assert np.array_equal(first, kept)


def test_strides_and_float_types_make_no_difference(denoiser, render):
    half = render.color.astype(np.float16)
    expected = denoiser(half.astype(np.float32))
    rgba = np.dstack([half, half[..., :1]]).astype(np.float32)
    upside_down = np.ascontiguousarray(half[::-1], np.float32)
    for form in (
        half,
        half.astype(float),
        half.astype(">f4"),
        np.asfortranarray(half),
        rgba[..., :3],
        upside_down[::-1],
    ):
        assert np.array_equal(denoiser(form), expected)


def test_out_may_be_a_view_a_half_or_the_input(denoiser, render):
    expected = denoiser(render.color)
    rgba, in_place = np.full((*expected.shape[:2], 4), 7, np.float32), render.color.copy()
    denoiser(render.color, out=rgba[..., :3])
    assert np.array_equal(rgba[..., :3], expected)
    assert (rgba[..., 3] == 7).all()
    assert denoiser(in_place, out=in_place) is in_place
    assert np.array_equal(in_place, expected)
    assert relative_error(denoiser(render.color, out=np.empty(expected.shape, np.float16)), expected) < 1e-3


def test_timings_name_each_layer_of_the_last_call(denoiser, render):
    assert denoiser.timings == {}
    denoiser(render.color)
    assert list(denoiser.timings) == [layer.name for layer in denoiser.network.layers]
    assert min(denoiser.timings.values()) >= 0
    assert 0 < sum(denoiser.timings.values()) <= denoiser.total_ms


def test_a_normal_without_an_albedo_is_left_out_with_one_notice(denoiser, render):
    for _ in range(2):
        assert np.array_equal(denoiser(render.color, None, render.normal), denoiser(render.color))
    assert len(denoiser.notices) == 1


@pytest.mark.parametrize(
    ("images", "options", "error", "cause"),
    [
        ([IMAGE.tolist()], {}, TypeError, "not list"),
        ([IMAGE.astype(np.uint8)], {}, TypeError, "not uint8"),
        ([np.zeros((8, 8, 4), np.float32)], {}, ValueError, r"image\[..., :3\]"),
        ([IMAGE[:0]], {}, ValueError, "at least one pixel"),
        ([IMAGE[0, 0]], {}, ValueError, "must have shape.*flat"),
        ([IMAGE.transpose(2, 0, 1)], {}, ValueError, "channels first"),
        ([IMAGE[None]], {}, ValueError, r"batch axis.*image\[0\]$"),
        ([IMAGE.transpose(2, 0, 1)[None]], {}, ValueError, "batch axis.*channels last"),
        ([IMAGE[:6], IMAGE[:, :6]], {}, ValueError, "height and width are swapped"),
        ([IMAGE, IMAGE[:, :0]], {}, ValueError, "albedo is empty"),
        ([IMAGE, IMAGE[:4]], {}, ValueError, "albedo has shape"),
        ([IMAGE, IMAGE], {"kind": "lightmap"}, ValueError, "no guides"),
        ([IMAGE], {"kind": "depth"}, ValueError, "kind must be one of"),
        ([IMAGE], {"srgb": True}, ValueError, "hdr=False"),
        ([IMAGE], {"input_scale": 0}, ValueError, "input_scale"),
        ([IMAGE], {"input_scale": np.nan}, ValueError, "input_scale"),
        ([IMAGE], {"out": IMAGE[:4].copy()}, ValueError, "out has shape"),
        ([IMAGE], {"out": np.broadcast_to(IMAGE, IMAGE.shape)}, ValueError, "read-only"),
        ([IMAGE], {"out": IMAGE.astype(int)}, TypeError, "out must be"),
    ],
)
def test_a_bad_call_names_its_cause(denoiser, images, options, error, cause):
    with pytest.raises(error, match=cause):
        denoiser(*images, **options)


@pytest.mark.parametrize("options", [{"quality": "finest"}, {"backend": "metal"}, {"device": -1}, {"threads": 0}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Denoiser(**options)


def test_calls_from_two_threads_take_turns(denoiser, render):
    images = [render.color, render.albedo] * 3
    expected = [denoiser(image) for image in images[:2]] * 3
    with ThreadPoolExecutor(2) as pool:
        assert np.array_equal(list(pool.map(denoiser, images)), expected)


def test_tensors_that_no_layer_reads_are_named(tmp_path):
    write_tza(tmp_path / "mine.tza", read_tza(BUILT_IN) | {"norm.scale": IMAGE[0, 0], "dec_conv9.bias": IMAGE[0, 0]})
    with Denoiser(quality="realtime", backend="cpu", weights=tmp_path / "mine.tza") as denoiser:
        (notice,) = denoiser.notices
    assert notice.startswith("mine.tza holds") and notice.endswith(": norm.scale, dec_conv9.bias")


def test_it_is_known_when_high_is_only_balanced():
    with Denoiser(quality="high", backend="cpu") as denoiser:
        for options, model, is_balanced in (
            ({}, "rt_hdr_alb_nrm", True),
            ({"clean_aux": True}, "rt_hdr_calb_cnrm_large", False),
            ({"clean_aux": True, "hdr": False}, "rt_ldr_calb_cnrm", True),
        ):
            denoiser(IMAGE, IMAGE, IMAGE, **options)
            assert (denoiser.model, denoiser.high_is_balanced) == (model, is_balanced)


def test_a_closed_denoiser_says_so(denoiser):
    denoiser.close()
    with pytest.raises(ValueError, match="closed"):
        denoiser(IMAGE)


@pytest.mark.parametrize(("live", "model"), [(False, "rt_hdr"), (True, "realtime")])
def test_default_quality_on_a_cpu(live, model):
    with Denoiser(backend="cpu", live=live) as denoiser:
        denoiser(IMAGE)
        assert (denoiser.model, denoiser.notices) == (model, [])


def test_the_default_falls_back_once_and_returns_when_the_weights_arrive(empty_cache, intel_file):
    with Denoiser(backend="cpu") as denoiser:
        denoiser(IMAGE)
        denoiser(IMAGE, IMAGE)
        assert (denoiser.model, denoiser.quality, len(denoiser.notices)) == ("realtime", "realtime", 1)
        shutil.copytree(intel_file.parent, empty_cache / "weights")
        denoiser(IMAGE)
        assert (denoiser.model, denoiser.quality) == ("rt_hdr", "best")


@pytest.mark.parametrize("options", [{"quality": "balanced"}, {"fall_back": False}])
def test_a_named_quality_is_never_swapped(empty_cache, options):
    with Denoiser(backend="cpu", **options) as denoiser, pytest.raises(GrainlessError, match="weights import"):
        denoiser(IMAGE)


def test_realtime_serves_colour_only():
    with Denoiser(quality="realtime", backend="cpu") as denoiser, pytest.raises(GrainlessError, match="colour only"):
        denoiser(IMAGE, kind="normal")


def test_weights_may_be_a_file_or_a_folder(empty_cache, intel_file, render):
    with (
        Denoiser(backend="cpu", weights=intel_file) as one,
        Denoiser(quality="balanced", backend="cpu", weights=intel_file.parent) as many,
    ):
        assert np.array_equal(one(render.color), many(render.color))
        with pytest.raises(GrainlessError, match="takes one image alone"):
            one(IMAGE, IMAGE)
    with pytest.raises(GrainlessError, match="does not exist"):
        Denoiser(backend="cpu", weights=empty_cache / "absent.tza")


def test_a_file_of_the_realtime_kind_serves_any_guides(render):
    with (
        Denoiser(quality="realtime", backend="cpu", weights=BUILT_IN) as from_file,
        Denoiser(quality="realtime", backend="cpu") as built_in,
    ):
        assert np.array_equal(from_file(render.color, hdr=False), built_in(render.color, hdr=False))


def test_the_library_and_the_commands_import_no_window_or_test_code():
    script = """
import sys, numpy
from grainless.app.cli import bench, denoise, doctor, main
from grainless.gpu import Denoiser
Denoiser(backend="cpu")(numpy.ones((4, 4, 3), "f"))
print({"glfw", "imgui", "OpenGL", "torch", "mitsuba_oidn", "ncnn", "cupy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
