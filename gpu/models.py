"""Which network serves a call, and how its input is encoded."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ..weights.catalogue import BUILT_IN, CANDIDATE, CATALOGUE, COMBINER
from ..weights.errors import WeightsError, WeightsUnavailableError
from ..weights.store import WeightStore, is_offline
from ..weights.tza import read_tza
from .best.passes import Helpers, Model
from .network import Network, build_network
from .transfer import Curve, Encoding

REALTIME, BEST = "realtime", "best"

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


def _best_models(mode: Mode) -> list[tuple[Mode, str]]:
    """Intel's networks that `best` runs, with their sizes: the main one, the unguided one, and the prefilters."""
    main = replace(mode, clean_aux=True), "high"
    if mode.kind != "color":
        return [main]
    # The large prefilters take over twice as long, and seldom gain.
    roles = () if mode.clean_aux else ("albedo", "normal")[: mode.guide_count]
    prefilters = [(Mode(role, False, False, False, 0), "balanced") for role in roles]
    return [main, (replace(mode, guide_count=0), "balanced"), *prefilters]


class Choice(NamedTuple):
    quality: str
    model: Model
    helpers: Helpers | None = None  # for `best`


class Models:
    """Loads networks on first need and keeps them. Only a quality that was not named may be swapped for another."""

    def __init__(self, quality: str, *, named: bool, weights: Path | None, download: bool, fall_back: bool) -> None:
        if weights is not None and not weights.exists():
            raise WeightsError(f"{weights} does not exist: the weights must be a .tza file or a folder of them")
        self.notices: list[str] = []
        self._custom = self._load(weights, weights.stem) if weights is not None and weights.is_file() else None
        if self._custom and quality == BEST and named:
            raise WeightsError(f"best runs several networks, and {weights} is one: name a folder, or another quality")
        self.quality = "balanced" if self._custom and quality == BEST else quality
        self.missing: tuple[str, ...] = ()  # Intel's models for want of which the last choice is a lesser one
        self._named, self._download = named, download
        self._may_fall_back = fall_back and not named
        self._store = WeightStore(None if self._custom else weights)
        self._loaded: dict[str, Network] = {}

    @property
    def may_swap(self) -> bool:
        """Whether a live frame may go to the built-in model."""
        return self._may_fall_back and not self._custom and self.quality != REALTIME

    def choose(self, mode: Mode, *, is_live: bool = False, has_shared_noise: bool = False) -> Choice:
        quality, self.missing = self.quality, ()
        if quality == BEST and not self._named and (is_live or self._has_own_balanced(mode)):
            quality = "balanced"
        if quality == REALTIME and mode.kind != "color":
            if self._named:
                raise WeightsError(f"the realtime model denoises colour only: {mode.kind} needs another quality")
            quality = "balanced"
        if self._custom:
            as_realtime = quality == REALTIME and self._named
            return Choice(quality, self._checked_custom(self._custom, mode, as_realtime=as_realtime))
        if quality == REALTIME or has_shared_noise:
            return Choice(REALTIME, self._built_in(mode))
        try:
            return self._best(mode) if quality == BEST else Choice(quality, self._intel(mode, quality))
        except WeightsUnavailableError:
            # A download that fails on one machine of a farm must not change the picture there.
            is_settled = not self._download or is_offline()
            has_balanced = quality == BEST and not self._named and self._store.find(mode.intel_model("balanced"))
            takes_balanced = has_balanced and (self._may_fall_back or is_settled)
            if not takes_balanced and not (self._may_fall_back and mode.kind == "color"):
                raise
        wanted = _best_models(mode) if quality == BEST else [(mode, quality)]
        names = dict.fromkeys(each.intel_model(size) for each, size in wanted)
        self.missing, self._download = tuple(name for name in names if not self._store.find(name)), False
        return (
            Choice("balanced", self._intel(mode, "balanced"))
            if takes_balanced
            else Choice(REALTIME, self._built_in(mode))
        )

    def _has_own_balanced(self, mode: Mode) -> bool:
        """Whether the user's folder, which may hold a retrained model, is one that `best` would pass over."""
        main, size = _best_models(mode)[0]
        return self._store.is_own(mode.intel_model("balanced")) and not self._store.is_own(main.intel_model(size))

    def _best(self, mode: Mode) -> Choice:
        main, *more = (self._intel(*each) for each in _best_models(mode))
        if mode.kind != "color":
            return Choice(BEST, main, Helpers() if mode.kind == "lightmap" else None)
        unguided, *prefilters = more
        small = Model(self._ours(CANDIDATE), mode.realtime_encoding())
        return Choice(BEST, main, Helpers(tuple(prefilters), (unguided, small), self._ours(COMBINER)))

    def _ours(self, path: Path) -> Network:
        if path.stem not in self._loaded:
            self._loaded[path.stem] = self._load(path, path.stem)
        return self._loaded[path.stem]

    def _built_in(self, mode: Mode) -> Model:
        return Model(self._ours(BUILT_IN), mode.realtime_encoding())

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

    def _intel(self, mode: Mode, quality: str) -> Model:
        if (name := mode.intel_model(quality)) not in self._loaded:
            path = self._store.fetch(name) if self._download else self._store.find(name)
            if path is None:
                raise WeightsUnavailableError(
                    f"{name}.tza is not on this machine: run `grainless weights fetch` or `grainless weights import`"
                )
            self._loaded[name] = self._load(path, name)
        return Model(self._loaded[name], mode.intel_encoding())

    @staticmethod
    def _checked_custom(network: Network, mode: Mode, *, as_realtime: bool) -> Model:
        needed = 9 if as_realtime else 3 * (1 + mode.guide_count)
        if network.in_channels != needed:
            inputs = {3: "one image alone", 6: "colour and albedo", 9: "colour, albedo and normal"}
            raise WeightsError(f"{network.name} takes {inputs[network.in_channels]}, but this needs {inputs[needed]}")
        return Model(network, mode.realtime_encoding() if as_realtime else mode.intel_encoding())
