"""A test that takes `device` runs twice: on the stand-in, and on a real GPU (marker `gpu`) where there is one."""

import functools
import gc
import importlib.util
import os
from types import SimpleNamespace

import pytest

from grainless.gpu.cuda.engine import CudaEngine
from grainless.gpu.cuda.runtime import libraries
from grainless.gpu.cuda.runtime.api import find_device
from grainless.gpu.cuda.selection import sandbox_threads, tuning_cache
from grainless.gpu.engine import EngineUnavailableError

from .stand_in import install
from .support import HAS_OIDN


@pytest.fixture(scope="session")
def cuda_extra():
    if importlib.util.find_spec("cupy") is None:
        pytest.skip("the `cuda` extra is not installed")


@pytest.fixture(scope="session")
def real_cudnn(cuda_extra):
    return libraries.cudnn()


if not HAS_OIDN:

    @pytest.fixture(scope="session", autouse=True)
    def weights_cache(tmp_path_factory):
        """A machine with a GPU may have no OIDN to take Intel's weights from. Most tests here need none."""
        os.environ["GRAINLESS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def tuning_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning_cache, "cache_folder", lambda: tmp_path)
    return tmp_path / "cuda"


@pytest.fixture(autouse=True)
def only_cudnn(monkeypatch):
    """Our convolution takes seconds to build, so a test asks for it by name."""
    monkeypatch.setenv("GRAINLESS_CUDA_KERNELS", "cudnn")
    monkeypatch.delenv("GRAINLESS_CUDA_SUMS", raising=False)


@pytest.fixture
def install_stand_in(real_cudnn, monkeypatch):
    yield functools.partial(install, monkeypatch.setattr)
    sandbox_threads.finish(wait=False)
    gc.collect()


@pytest.fixture
def stand_in(install_stand_in):
    return install_stand_in()


@pytest.fixture
def real_gpu(cuda_extra):
    try:
        find_device(None)
    except EngineUnavailableError as error:
        # The GPU script sets this: there, a missing GPU must not look like a pass.
        (pytest.fail if os.environ.get("GRAINLESS_TEST_GPU") else pytest.skip)(str(error))
    return SimpleNamespace(cupy=libraries.cupy())


@pytest.fixture(params=["stand_in", pytest.param("real_gpu", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_engine(install_stand_in):
    """Closes its engines before the stand-in is taken away."""
    engines = []

    def open_one(device=None, tune=False, kernels=None):
        engines.append(CudaEngine(device, tune=tune, kernels=kernels))
        return engines[-1]

    yield open_one
    for engine in engines:
        engine.close()


@pytest.fixture
def engine(device, open_engine):
    return open_engine()
