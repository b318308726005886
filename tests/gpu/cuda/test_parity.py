"""The whole engine against the real OIDN and against NumPy."""

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.cuda.ops import cudnn_conv, launch
from grainless.gpu.cuda.ops.steps import Form
from grainless.gpu.engine import EngineUnavailableError
from grainless.gpu.known_answer import work_out
from grainless.gpu.transfer import Curve, Encoding
from tests.support.modes import MODES
from tests.support.oracle import FP16_FLOOR_DB, oidn_denoise, psnr_db

from .support import PLAIN_WIDTHS, assert_right, force_form, job_for, needs_oidn, random_network

DECODER_FORMS = [Form.TRANSPOSED, Form.JOINED]


def denoise(*images, quality, **options):
    with Denoiser(quality=quality, backend="cuda") as denoiser:
        return denoiser(*images, **options), denoiser.model, denoiser.engine.report()


@needs_oidn
@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)
def test_every_mode_matches_oidn(device, render, mode):
    images = mode.images(render.crop(61, 90))
    result, model, report = denoise(*images, quality=mode.quality, **mode.options)
    wanted = oidn_denoise(*images, quality=mode.quality, **mode.options)
    if mode.is_signed:
        result, wanted = result / 2 + 0.5, wanted / 2 + 0.5
    assert (model, report["refusals"]) == (mode.model, [])
    assert psnr_db(result, wanted) >= FP16_FLOOR_DB


@needs_oidn
@pytest.mark.parametrize("form", DECODER_FORMS)
@pytest.mark.parametrize("quality", ["fast", "balanced", "high"])
def test_each_decoder_form_matches_oidn(device, render, monkeypatch, form, quality):
    force_form(monkeypatch, form)
    result, _, report = denoise(*render[:3], quality=quality, clean_aux=True)
    assert {layer["form"] for layer in report["layers"].values()} == {Form.PLAIN, form}
    assert psnr_db(result, oidn_denoise(*render[:3], quality=quality, clean_aux=True)) >= FP16_FLOOR_DB


@needs_oidn
@pytest.mark.parametrize("size", [(1, 1), (4, 4), (3, 17)])
def test_tiny_images_match_oidn(device, render, size):
    images = render.crop(*size)[:3]
    assert psnr_db(denoise(*images, quality="fast")[0], oidn_denoise(*images, quality="fast")) >= FP16_FLOOR_DB


@pytest.mark.parametrize("form", DECODER_FORMS)
@pytest.mark.parametrize(
    ("widths", "inputs"), [(PLAIN_WIDTHS, 9), ((8, 24, 16) * 5, 6), ((5, 12, 9, 20, 1) * 3, 3)], ids=str
)
def test_any_widths(engine, render, monkeypatch, widths, inputs, form):
    force_form(monkeypatch, form)
    job = job_for(render.crop(40, 70), random_network(widths, inputs))
    assert_right(engine.run(job), job)


def test_every_encoding(engine, render):
    small = render.crop(20, 30)
    encodings = [Encoding(curve, hdr) for curve in Curve for hdr in (False, True) if hdr or curve is not Curve.LOG]
    encodings += [
        Encoding(Curve.LINEAR, hdr=False, signed=True),
        Encoding(Curve.LOG, hdr=True, auto_exposure=True),
        Encoding(Curve.PU, hdr=False, auto_exposure=True),
        Encoding(Curve.PU, hdr=False, auto_exposure=True, linearise=True),
    ]
    for encoding in encodings:
        for scale in (None, 0.6):
            job = job_for(small._replace(color=2 * small.color + small.normal), encoding=encoding, input_scale=scale)
            assert_right(engine.run(job), job)


def test_an_absent_guide_is_zeros(engine, render):
    for absent in ({"normal": None}, {"albedo": None, "normal": None}):
        job = job_for(render.crop(20, 30)._replace(**absent))
        assert_right(engine.run(job), job)


@pytest.mark.gpu
@pytest.mark.parametrize("form", DECODER_FORMS)
def test_a_full_size_frame_agrees_with_a_crop_of_itself(real_gpu, open_engine, render, monkeypatch, form):
    force_form(monkeypatch, form)
    network, frame_1080p = random_network(PLAIN_WIDTHS), render.mirrored_to(1080, 1920)
    engine = open_engine()
    result = engine.run(job_for(frame_1080p, network, input_scale=1.0))
    corner = frame_1080p._make(image[880:, 1712:] for image in frame_1080p)
    wanted = work_out(job_for(corner, network, input_scale=1.0))
    np.testing.assert_allclose(result[976:, 1808:], wanted[96:, 96:], rtol=0.05, atol=1e-3)
    assert engine.refusals == []


class TestTheProofCanFail:
    """Each plants a bug that cuDNN and the compilers accept."""

    def test_a_wrong_stride(self, stand_in, open_engine, render, monkeypatch):
        sound = cudnn_conv.Descriptor

        def with_filter_rows_and_columns_swapped(kind, **attributes):
            if attributes.get("TENSOR_UNIQUE_ID") == cudnn_conv.Operand.WEIGHT:
                count, channel, row, column = attributes["TENSOR_STRIDES"]
                attributes["TENSOR_STRIDES"] = [count, channel, column, row]
            return sound(kind, **attributes)

        monkeypatch.setattr(cudnn_conv, "Descriptor", with_filter_rows_and_columns_swapped)
        with pytest.raises(EngineUnavailableError, match="gives a wrong result"):
            open_engine()

    def test_a_wrong_kernel_argument(self, stand_in, open_engine, render, monkeypatch):
        engine, job = open_engine(), job_for(render.crop(20, 30))
        assert_right(engine.run(job), job)
        layout, swapped = launch.ARGUMENTS["encode"], {"albedo": "normal", "normal": "albedo"}
        fields = [(swapped.get(name, name), layout[name]) for name in layout.names]
        monkeypatch.setitem(launch.ARGUMENTS, "encode", np.dtype(fields, align=True))
        with pytest.raises(AssertionError):
            assert_right(engine.run(job), job)
        with pytest.raises(EngineUnavailableError, match="wrong result for a small known frame"):
            open_engine()

    def test_a_missing_barrier(self, stand_in, open_engine, monkeypatch):
        broken = launch.source_text().replace("__syncthreads();", "", 1)
        monkeypatch.setattr(launch, "source_text", lambda: broken)
        with pytest.raises(AssertionError, match="survey: shared memory is read before it is written"):
            open_engine()
