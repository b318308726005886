"""CUDA arrays into a GL buffer, and the GPU's memory in use."""

from contextlib import closing

import numpy as np
import pytest

from grainless.gpu.cuda.interop import SharedBuffer
from grainless.gpu.cuda.runtime.api import Buffer, used_bytes

SHAPE = (5, 7, 3)


@pytest.fixture
def shared_buffer(device, gl_context):
    """With a function that reads its values."""
    from OpenGL import GL

    name, size_bytes = int(GL.glGenBuffers(1)), 4 * int(np.prod(SHAPE))
    GL.glBindBuffer(GL.GL_COPY_WRITE_BUFFER, name)
    GL.glBufferData(GL.GL_COPY_WRITE_BUFFER, size_bytes, None, GL.GL_DYNAMIC_COPY)

    def read():
        return np.frombuffer(GL.glGetBufferSubData(GL.GL_COPY_WRITE_BUFFER, 0, size_bytes), np.float32).reshape(SHAPE)

    with closing(SharedBuffer(name)) as shared:
        yield shared, read
    GL.glDeleteBuffers(1, [name])


def test_an_array_arrives_after_the_work_of_its_stream(device, shared_buffer):
    (shared, read), values = shared_buffer, np.random.default_rng(0).random(SHAPE, np.float32)
    with device.cupy.cuda.Stream(non_blocking=True):
        shared.fill(device.cupy.asarray(values))
    np.testing.assert_array_equal(read(), values)


def test_an_array_that_is_strided_or_too_large_is_refused(device, shared_buffer):
    (shared, read), large = shared_buffer, device.cupy.asarray(np.zeros((5, 7, 4), np.float32))
    with pytest.raises(ValueError, match="C-contiguous"):
        shared.fill(large[..., :3])
    with pytest.raises(ValueError, match="560 bytes does not fit a GL buffer of 420"):
        shared.fill(large)
    read()  # GL refuses this while the buffer is mapped


def test_memory_in_use_follows_an_allocation(stand_in):
    before = used_bytes(0)
    buffer = Buffer(1 << 20)
    assert used_bytes(0) - before == buffer.size_bytes
