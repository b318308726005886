"""GL to CUDA to GL, on a bare EGL context."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest

from grainless.gpu import Denoiser
from grainless.gpu.arrays import own_copy
from grainless.gpu.cuda import autotune
from grainless.gpu.cuda.runtime.api import Stream
from grainless.gpu.known_answer import agrees

from .support import job_for, random_network, write_network


@pytest.fixture
def interop_path(gl_context):
    from grainless.app.gl import interop as interop_path

    return interop_path


@pytest.fixture
def textures(gl_context):
    """Makes a texture of each image, and an empty one for the result."""
    from grainless.app.gl.objects import Texture

    def make(images):
        height, width = images[0].shape[:2]
        made = [cleanup.enter_context(closing(Texture(width, height))) for _ in range(len(images) + 1)]
        for texture, image in zip(made, images, strict=False):
            texture.upload(np.dstack([image, np.full((height, width), 0.5)]))
        return [texture.id for texture in made]

    with ExitStack() as cleanup:
        yield make


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setattr(autotune, "ENGINES_TIMED", 1)
    write_network(tmp_path / "random.tza", random_network())
    return tmp_path / "random.tza"


def denoise(path, denoiser, width, height, *ids, **options):
    with path.lent(ids[:-1], SimpleNamespace(id=ids[-1], width=width, height=height)) as (images, out):
        denoiser(*images, out=out, stream=path.stream.handle, **options)


def read_rgba(texture, image):
    from grainless.app.gl.objects import read_texture

    return read_texture(texture, image.shape[1], image.shape[0], channels=4)


def test_frames_of_changing_content_and_size(device, interop_path, textures, weights, render):
    with (
        closing(interop_path.InteropPath()) as path,
        Denoiser(backend="cuda", weights=weights, device=path.device) as denoiser,
    ):
        for shift, (height, width) in enumerate([(20, 33)] * 4 + [(35, 17)] * 2):
            images = [np.roll(image, 40 * shift, axis=1)[:height, :width] for image in render[:3]]
            *sources, target = textures(images)
            denoise(path, denoiser, width, height, *sources, target, input_scale=1 + shift)
            result = read_rgba(target, images[0])
            assert agrees(result[..., :3], denoiser(*images, input_scale=1 + shift))
            assert (result[..., 3] == 1).all()


def test_colour_alone_with_the_built_in_model(device, interop_path, textures, render):
    color = render.color[:20, :33]
    source, target = textures([color])
    with (
        closing(interop_path.InteropPath()) as path,
        Denoiser(backend="cuda", quality="realtime", device=path.device) as denoiser,
    ):
        denoise(path, denoiser, 33, 20, source, target)
        assert agrees(read_rgba(target, color)[..., :3], denoiser(color))


def test_a_steady_frame_never_touches_the_host(stand_in, interop_path, textures, weights, render):
    stand_in.machine.device_count = 2  # GL is then on the second
    ids = textures(render.crop(20, 33)[:3])
    with closing(interop_path.InteropPath()) as path, Denoiser(backend="cuda", weights=weights, device=1) as denoiser:
        for frame in range(6):
            stand_in.machine.log.clear()
            denoise(path, denoiser, 33, 20, *ids)
            if frame == 0:
                denoiser.engine.finish_tuning()
        log = stand_in.machine.log
        assert path.device == 1 and "cudaGraphLaunch" in log
        assert not [
            name for name in log if any(word in name for word in ("Memcpy", "Malloc", "empty", "Sync", "Regis"))
        ]
    addresses = stand_in.cudart.mapped_addresses
    assert len(set(addresses)) == len(addresses) and not stand_in.cudart.resources


def test_an_error_leaves_nothing_mapped(stand_in, interop_path, textures, weights, render):
    ids = textures(render.crop(20, 33)[:3])
    with closing(interop_path.InteropPath()) as path, Denoiser(backend="cuda", weights=weights) as denoiser:
        with pytest.raises(ValueError, match="input_scale"):
            denoise(path, denoiser, 33, 20, *ids, input_scale=-1)
        with pytest.raises(ValueError, match="is 33x20, not 32x20"):
            denoise(path, denoiser, 32, 20, *ids)
        stand_in.cudart.failures["cudaGraphicsMapResources"] = "cudaErrorUnknown"
        with pytest.raises(interop_path.InteropUnavailableError, match="cudaGraphicsMapResources"):
            denoise(path, denoiser, 33, 20, *ids)
        assert not any(resource.mapping for resource in stand_in.cudart.resources.values())


@pytest.mark.parametrize("refused", ["cudaGLGetDevices", "cudaGraphicsGLRegisterBuffer", "cudaGraphicsMapResources"])
def test_a_refusal_gives_the_reason(stand_in, interop_path, refused):
    stand_in.cudart.failures[refused] = "cudaErrorOperatingSystem"
    with pytest.raises(interop_path.InteropUnavailableError, match=f"{refused} failed: OS call failed"):
        interop_path.InteropPath()
    assert "cudaGetLastError" in stand_in.machine.log and not stand_in.cudart.resources


def test_the_stand_in_rejects_misuse(stand_in, interop_path, textures, open_engine, render):
    from OpenGL.error import GLError

    engine, (name, _) = open_engine(), textures([render.color[:4, :4]])
    texture = SimpleNamespace(id=name, width=4, height=4)
    with closing(interop_path._PixelBuffer(16)) as buffer:
        with buffer.mapped(Stream(), (4, 4)) as images, pytest.raises(GLError):
            buffer.copy_result_to(texture)
        buffer.copy_result_to(texture)
        with pytest.raises(AssertionError, match="not in device memory"):
            engine.run(job_for(render._make([images[0], None, None, None])))


def test_the_buffer_grows_when_a_source_joins(device, interop_path, textures, render):
    images = render.crop(6, 9)
    *sources, target = textures(images)
    with closing(interop_path.InteropPath()) as path:
        for count in (3, 4, 2):
            with path.lent(sources[:count], SimpleNamespace(id=target, width=9, height=6)) as (lent, _):
                assert len(lent) == count
                np.testing.assert_array_equal(own_copy(lent[-1]).get(), images[count - 1])


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)], ids=str)
@pytest.mark.parametrize("form", ["packed", "half", "strided"])
def test_a_cuda_picture_reaches_its_texture_without_the_host(device, gl_context, monkeypatch, channels, form):
    from grainless.app.gl.objects import Texture, read_texture
    from grainless.app.gl.pictures import Slot
    from grainless.app.picture import picture_of

    monkeypatch.setattr(Texture, "upload", lambda *_: pytest.fail("the picture came through the host"))
    with closing(Slot()) as slot:
        for seed in range(2):
            values = np.random.default_rng(seed).random((5, 14, *channels)).astype("f2" if form == "half" else "f4")
            columns = np.s_[:, ::2] if form == "strided" else np.s_[:, :]
            with device.cupy.cuda.Stream(non_blocking=True):
                texture = slot.texture_of(picture_of(device.cupy.asarray(values)[columns]))
            wanted = np.atleast_3d(values[columns])
            found = read_texture(texture, wanted.shape[1], 5, channels=4)
            np.testing.assert_array_equal(found[..., : wanted.shape[2]], wanted)


@pytest.mark.parametrize("obstacle", ["cudaGLGetDevices", "cudaGraphicsMapResources", "another GPU"])
def test_a_cuda_picture_goes_through_the_host_where_it_must(stand_in, gl_context, render, obstacle):
    from grainless.app.gl.objects import read_texture
    from grainless.app.gl.pictures import Slot
    from grainless.app.picture import picture_of

    stand_in.cudart.failures[obstacle] = "cudaErrorUnknown"
    stand_in.machine.device_count += obstacle == "another GPU"
    values = np.ascontiguousarray(render.color[:5, :7])
    with closing(Slot()) as slot:
        texture = slot.texture_of(picture_of(stand_in.cupy.asarray(values)))
        np.testing.assert_array_equal(read_texture(texture, 7, 5), values)
    assert not stand_in.cudart.mapped_addresses
