"""The real Open Image Denoise, where its Python bindings are installed, as the benchmark's yardstick."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from ....gpu import Denoiser, GrainlessError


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
    """A filter built once, on the denoiser's device, that reads `images` and writes `out` in place.

    Given two images as `prefiltered`, it first denoises the guides into those.
    """

    def __init__(
        self,
        denoiser: Denoiser,
        quality: str,
        images: list[Any],
        out: Any,
        clean_aux: bool,
        prefiltered: Sequence[Any] = (),
    ) -> None:
        if find_spec("mitsuba_oidn") is None:
            raise NoPeerError("OIDN is not installed (the package mitsuba-oidn)")
        try:
            import mitsuba_oidn as oidn  # it needs system libraries, such as libatomic

            self.version = str(oidn.oidn_version())
            self._device = _same_device(oidn, denoiser)
            self._filters: list[Any] = []

            def add_filter(**named: Any) -> Any:
                self._filters.append(added := self._device.new_filter("RT"))
                for name, image in named.items():
                    added.set_image(name, image)
                added.quality = oidn.Quality[quality.capitalize()]
                return added

            for role, noisy, clean in zip(("albedo", "normal"), images[1:], prefiltered, strict=False):
                add_filter(**{role: noisy}, output=clean).commit()
            albedo, normal = prefiltered or images[1:]
            main = add_filter(color=images[0], albedo=albedo, normal=normal, output=out)
            main.hdr, main.clean_aux = True, clean_aux or bool(prefiltered)
            main.commit()
        except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise NoPeerError(f"OIDN does not start on {denoiser.device_name}: {error}") from None

    def __call__(self) -> None:
        """Returns when the device has finished."""
        for each in self._filters:
            each.execute()
