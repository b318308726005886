"""The path tracer behind the viewer's Source protocol."""

import time
from collections.abc import Callable

from ..camera import Camera
from ..frame import TextureFrame
from ..tracer.catalogue import load_scene

_SOFTWARE_DEVICES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")
_LARGEST_STEP_S = 0.25  # after a stall the animation goes on from where it was


def size_for_device(device: str) -> tuple[int, int]:
    device = device.lower()
    if any(name in device for name in _SOFTWARE_DEVICES):
        return 320, 180
    return (1280, 720) if any(name in device for name in ("nvidia", "geforce", "quadro", "radeon rx")) else (640, 360)


def default_size() -> tuple[int, int]:
    """A render size that keeps the current context's device interactive."""
    from OpenGL import GL

    return size_for_device(GL.glGetString(GL.GL_RENDERER).decode(errors="replace"))


class TracerSource:
    """Each poll draws a frame. Needs a current context."""

    live = True

    def __init__(self, scene: str, size: tuple[int, int], clock_s: Callable[[], float] = time.monotonic) -> None:
        from ..tracer.renderer import Film, Renderer

        self.name = scene
        self.samples_per_frame = 1
        self.accumulate = False
        self.animate = True
        self.view_id = 0  # changes with the camera, the scene's state and the size
        self._scene = load_scene(scene)
        self._camera = self._scene.camera
        self._film = Film(*size)
        try:
            self._renderer = Renderer(self._scene)
        except Exception:
            self._film.close()
            raise
        self._clock_s = clock_s
        self._polled_at_s: float | None = None
        self._time_s = 0.0

    @property
    def is_animated(self) -> bool:
        return self._scene.is_animated

    @property
    def size(self) -> tuple[int, int]:
        return self._film.width, self._film.height

    def orbit(self, dx_rad: float, dy_rad: float) -> None:
        self._move(self._camera.orbited(dx_rad, dy_rad))

    def dolly(self, factor: float) -> None:
        """Multiplies the distance to the point in focus."""
        self._move(self._camera.dollied(factor))

    def pan(self, dx: float, dy: float) -> None:
        """In picture heights, to the right and down."""
        self._move(self._camera.panned(dx, dy))

    def reset_camera(self) -> None:
        self._move(self._scene.camera)

    def resize(self, size: tuple[int, int]) -> None:
        from ..tracer.renderer import Film

        if tuple(size) != self.size:
            old, self._film = self._film, Film(*size)
            old.close()
            self._change_view()

    def restart(self) -> None:
        """Drops the accumulated samples."""
        self._film.samples = 0

    def poll(self) -> TextureFrame:
        now_s = self._clock_s()
        if self.animate and self.is_animated and self._polled_at_s is not None:
            self._time_s += min(now_s - self._polled_at_s, _LARGEST_STEP_S)
            self._change_view()
        self._polled_at_s = now_s
        film = self._film
        if not self.accumulate:
            film.samples = 0
        self._renderer.add_samples(film, self._camera, max(self.samples_per_frame, 1), self._time_s)
        color, albedo, normal = (texture.id for texture in film.textures)
        return TextureFrame(self.name, film.width, film.height, color, albedo, normal, film.samples)

    def take_messages(self) -> list[str]:
        return []

    def close(self) -> None:
        self._renderer.close()
        self._film.close()

    def _move(self, camera: Camera) -> None:
        if camera != self._camera:
            self._camera = camera
            self._change_view()

    def _change_view(self) -> None:
        self.restart()
        self.view_id += 1
