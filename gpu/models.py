"""Which network serves a call, and how its input is encoded."""

from dataclasses import dataclass
from pathlib import Path

from ..weights.catalogue import BUILT_IN, CATALOGUE
from ..weights.errors import WeightsError, WeightsUnavailableError
from ..weights.store import WeightStore
from ..weights.tza import read_tza
from .network import Network, build_network
from .transfer import Curve, Encoding

REALTIME = "realtime"

_FAMILY_OF_KIND = {
    "albedo": "rt_alb",
    "normal": "rt_nrm",
    "lightmap": "rtlightmap_hdr",
    "directional": "rtlightmap_dir",
}


@dataclass(frozen=True)
class Mode:
    kind: str
    hdr: bool
    srgb: bool
    clean_aux: bool
    guide_count: int  # none, the albedo, or the albedo and the normal

    def intel_model(self, quality: str) -> str:
        guides = ("", "_alb", "_calb_cnrm" if self.clean_aux else "_alb_nrm")[self.guide_count]
        family = _FAMILY_OF_KIND.get(self.kind, f"rt_{'hdr' if self.hdr else 'ldr'}{guides}")
        sized = family + {"fast": "_small", "high": "_large"}.get(quality, "")
        return sized if sized in CATALOGUE else family

    def intel_encoding(self) -> Encoding:
        if self.kind in ("normal", "directional"):
            return Encoding(Curve.LINEAR, hdr=False, signed=True)
        if self.kind == "lightmap":
            return Encoding(Curve.LOG, hdr=True, auto_exposure=True)
        if self.kind == "color" and self.hdr:
            return Encoding(Curve.PU, hdr=True, auto_exposure=True)
        return Encoding(Curve.LINEAR if self.srgb else Curve.SRGB, hdr=False)

    def realtime_encoding(self) -> Encoding:
        return Encoding(Curve.PU, hdr=self.hdr, auto_exposure=True, linearise=self.srgb)


class Models:
    """Loads networks on first need and keeps them. Only a quality that was not named may be swapped for another."""

    def __init__(self, quality: str, *, named: bool, weights: Path | None, download: bool, fall_back: bool) -> None:
        if weights is not None and not weights.exists():
            raise WeightsError(f"{weights} does not exist: the weights must be a .tza file or a folder of them")
        self.quality = quality
        self.missing: str | None = None
        self.notices: list[str] = []
        self._named, self._download = named, download
        self._may_fall_back = fall_back and not named
        self._custom = self._load(weights, weights.stem) if weights is not None and weights.is_file() else None
        self._store = WeightStore(None if self._custom else weights)
        self._loaded: dict[str, Network] = {}

    def choose(self, mode: Mode) -> tuple[Network, Encoding]:
        wants_realtime = self.quality == REALTIME and (self._named or mode.kind == "color")
        if wants_realtime and mode.kind != "color":
            raise WeightsError(f"the realtime model denoises colour only: {mode.kind} needs fast, balanced or high")
        if self._custom:
            return self._checked_custom(self._custom, mode, as_realtime=wants_realtime and self._named)
        if not wants_realtime:
            name = mode.intel_model(self.quality)
            try:
                network = self._intel(name)
            except WeightsUnavailableError:
                if not self._may_fall_back or mode.kind != "color":
                    raise
                self.missing, self._download = name, False
            else:
                self.missing = None
                return network, mode.intel_encoding()
        if REALTIME not in self._loaded:
            self._loaded[REALTIME] = self._load(BUILT_IN, REALTIME)
        return self._loaded[REALTIME], mode.realtime_encoding()

    def high_is_balanced(self, mode: Mode) -> bool:
        """Whether `high` was asked for, but has no network of its own for this colour image."""
        is_high_color = self.quality == "high" and mode.kind == "color" and not self._custom
        return is_high_color and mode.intel_model("high") == mode.intel_model("balanced")

    def _load(self, path: Path, name: str) -> Network:
        network = build_network(read_tza(path), name)
        if network.unused_tensors:
            self.notices.append(
                f"{path.name} holds tensors that the network does not use, so the result may not be what its author "
                f"meant: {', '.join(network.unused_tensors)}"
            )
        return network

    def _intel(self, name: str) -> Network:
        if name not in self._loaded:
            path = self._store.fetch(name) if self._download else self._store.find(name)
            if path is None:
                raise WeightsUnavailableError(
                    f"{name}.tza is not on this machine: run `grainless weights fetch` or `grainless weights import`"
                )
            self._loaded[name] = self._load(path, name)
        return self._loaded[name]

    @staticmethod
    def _checked_custom(network: Network, mode: Mode, *, as_realtime: bool) -> tuple[Network, Encoding]:
        needed = 9 if as_realtime else 3 * (1 + mode.guide_count)
        if network.in_channels != needed:
            inputs = {3: "one image alone", 6: "colour and albedo", 9: "colour, albedo and normal"}
            raise WeightsError(f"{network.name} takes {inputs[network.in_channels]}, but this needs {inputs[needed]}")
        return network, mode.realtime_encoding() if as_realtime else mode.intel_encoding()
