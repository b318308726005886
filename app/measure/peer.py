"""The real Open Image Denoise, where its Python bindings are installed, as the benchmark's yardstick."""

from importlib.util import find_spec
from typing import Any

from ...gpu import Denoiser, GrainlessError


class NoPeerError(GrainlessError):
    pass


def _same_device(oidn: Any, denoiser: Denoiser) -> Any:
    if denoiser.backend == "cpu":
        return oidn.Device(oidn.DeviceType.CPU)
    if denoiser.backend == "cuda":
        return oidn.Device.cuda(0)
    for physical in oidn.physical_devices():
        if physical.type != oidn.DeviceType.CPU and physical.name in denoiser.device_name:
            return oidn.Device.from_physical(physical.id)
    raise NoPeerError(f"OIDN does not run on {denoiser.device_name}")


class Peer:
    """A filter built once, on the denoiser's device, that reads `images` and writes `out` in place."""

    def __init__(self, denoiser: Denoiser, quality: str, images: list[Any], out: Any, clean_aux: bool) -> None:
        if find_spec("mitsuba_oidn") is None:
            raise NoPeerError("OIDN is not installed (the package mitsuba-oidn)")
        try:
            import mitsuba_oidn as oidn  # it needs system libraries, such as libatomic

            self.version = str(oidn.oidn_version())
            self._device = _same_device(oidn, denoiser)
            self._filter = self._device.new_filter("RT")
            for name, image in zip(("color", "albedo", "normal", "output"), (*images, out), strict=True):
                self._filter.set_image(name, image)
            self._filter.hdr, self._filter.clean_aux = True, clean_aux
            self._filter.quality = oidn.Quality[quality.capitalize()]
            self._filter.commit()
        except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise NoPeerError(f"OIDN does not start on {denoiser.device_name}: {error}") from None

    def __call__(self) -> None:
        """Returns when the device has finished."""
        self._filter.execute()
