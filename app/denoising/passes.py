"""Denoises the passes that go with one beauty, so that those which added up to it still do."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...gpu import Denoiser
from ...gpu.repair import repair_image
from ...gpu.transfer import Image
from ..frame import Frame
from ..images.aovs.passes import PassKind, Term, guided_as, possible_sums
from ..images.formats.layers import Layer
from ..picture import picture_of
from .denoise import Denoised, denoise, with_grain
from .energy import with_light_of
from .recipe import Recipe

Read = Callable[[Sequence[Layer]], Iterator[Image]]  # each layer in turn, (H, W, 3), in the beauty's window
Pixels = Callable[[Layer], Image]

_NEGLIGIBLE = 0.004  # of the beauty's light; half floats and DWA leave less
_MOST_SAMPLES_A_SIDE = 256
_FAINT = 1e-4


@dataclass(frozen=True)
class _Sum:
    terms: list[Term]
    has_remainder: bool  # the beauty holds light that is in none of them


def denoise_pass(
    denoiser: Denoiser,
    frame: Frame,
    kind: PassKind,
    recipe: Recipe,
    scale_of: Callable[[Frame], float | None] = lambda _: None,
) -> Denoised:
    """One pass by itself. `frame` has it as its colour, and the beauty's guides."""
    frame = guided_as(frame, kind) if recipe.kind == "color" else frame
    done = denoise(denoiser, frame, replace(recipe, alpha=False), scale=scale_of(frame))
    if kind is not PassKind.EMISSION:
        return done
    return replace(done, color=picture_of(with_light_of(frame.color, done.color.array())))


@dataclass
class Passes:
    """`results` may keep its images anywhere, since a production frame has more than fit in memory."""

    denoiser: Denoiser
    recipe: Recipe
    beauty: Frame
    read: Read
    results: MutableMapping[Layer, Image]
    scale_of: Callable[[Frame], float | None]
    models: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, kinds: dict[Layer, PassKind], named: Sequence[Layer], clean: Image, *, is_final: bool) -> Image:
        """Fills `results`, and gives the beauty to write. `clean` is the beauty denoised by itself, without grain.

        A layer of unknown kind is denoised if it is `named`, or adds up to the beauty with others. Unless `is_final`,
        passes that multiply give the beauty themselves, since scaling them to fit it would harm them.
        """
        sums = self._sums(kinds, named) if self.recipe.kind == "color" else []
        summed = {term.light for each in sums for term in each.terms}
        unknown = [layer for layer, kind in kinds.items() if kind is PassKind.UNKNOWN]
        if left := [layer for layer in unknown if layer not in summed and layer not in named]:
            names = ", ".join(repr(layer.name) for layer in left)
            self.notes.append(f"not known as light, and left as it is: {names}; --layer denoises one")
        chosen = [layer for layer in kinds if layer not in left]
        for layer, noisy in zip(chosen, self.read(chosen), strict=True):
            self.results[layer] = self._denoised(layer.name, noisy, kinds[layer])

        remainders = [self._remainder(each) for each in sums]
        is_comp = bool(sums) and sums[0].terms[0].color is not None and not is_final
        if is_comp:
            clean = _total(sums[0].terms, self.results.__getitem__) + remainders[0]
        if mix := self.recipe.mix:
            clean = with_grain(clean, self.beauty.color, mix)
            for layer, noisy in zip(chosen, self.read(chosen), strict=True):
                self.results[layer] = with_grain(self.results[layer], noisy, mix)
        settled: set[Layer] = set()
        for index, (each, remainder) in enumerate(zip(sums, remainders, strict=True)):
            if index or mix or not is_comp:
                # Only the first sum may move the beauty: the others would no longer add up to it.
                emitted = {layer for layer, kind in kinds.items() if kind is PassKind.EMISSION and not index}
                clean = self._fit(each.terms, settled, emitted, remainder, clean)
            settled.update(term.light for term in each.terms)
        return clean

    def _denoised(self, name: str, noisy: Image, kind: PassKind) -> Image:
        if not noisy.any():
            return noisy
        frame = self.beauty.with_arrays(color=noisy).with_roles(color=name)
        done = denoise_pass(self.denoiser, frame, kind, self.recipe, self.scale_of)
        self.models.append(done.model)
        return done.color.array()

    def _sums(self, kinds: dict[Layer, PassKind], named: Sequence[Layer]) -> list[_Sum]:
        """Those that the noisy pixels bear out."""
        candidates = possible_sums(kinds)
        if candidates and self.beauty.is_denoised:
            self.notes.append("the beauty was denoised earlier, so the passes are not fitted to add up to it")
            return []
        step = max(self.beauty.width, self.beauty.height) // _MOST_SAMPLES_A_SIDE + 1
        layers = _layers_in(term for terms in candidates for term in terms)
        sample = {
            layer: repair_image(pixels[::step, ::step].copy())
            for layer, pixels in zip(layers, self.read(layers), strict=True)
        }
        beauty, sums = repair_image(self.beauty.color[::step, ::step]), []
        negligible = _NEGLIGIBLE * beauty.sum(dtype=np.float64)

        def excess(terms: Sequence[Term]) -> float:
            return float(np.maximum(_total(terms, sample.__getitem__) - beauty, 0).sum(dtype=np.float64))

        for terms in candidates:
            # With a transparent film, Cycles writes an environment pass that is not in the beauty.
            for term in [term for term in terms if kinds[term.light] is PassKind.EMISSION]:
                fewer = [other for other in terms if other != term]
                terms = fewer if excess(fewer) < excess(terms) - negligible else terms
            lacking = np.maximum(beauty - _total(terms, sample.__getitem__), 0).sum(dtype=np.float64)
            is_guess = any(kinds[term.light] is PassKind.UNKNOWN for term in terms)
            if excess(terms) <= negligible and (lacking <= negligible or not (is_guess or named)):
                sums.append(_Sum(terms, bool(lacking > negligible)))
            elif not (is_guess or named):
                names = ", ".join(repr(term.light.name) for term in terms)
                self.notes.append(f"the noisy {names} add up to more than the beauty, so each is denoised by itself")
        return sums

    def _remainder(self, of: _Sum) -> Image | float:
        """It is carried as one more pass, and not written."""
        if not of.has_remainder:
            return 0.0
        noisy = np.maximum(self.beauty.color - _total(of.terms, lambda layer: next(self.read([layer]))), 0)
        return self._denoised("the remainder", noisy, PassKind.LIGHT)

    def _fit(
        self, terms: list[Term], settled: set[Layer], emitted: set[Layer], remainder: Image | float, beauty: Image
    ) -> Image:
        """Scales the light, pixel by pixel, until the terms add up to the beauty. A layer in an earlier sum stays.

        So does one that is `emitted`: its light is surer than the beauty's, which it corrects. Gives that beauty.
        """
        free, pixels = [term for term in terms if term.light not in settled], self.results.__getitem__
        room = np.maximum(beauty - _total([term for term in terms if term not in free], pixels), 0)
        # Where all are black, a trace of each one's mean decides how they share the beauty's light.
        traces = {term.light: _FAINT * pixels(term.light).mean(axis=(0, 1)) for term in free}
        total = _total(free, lambda layer: pixels(layer) + traces.get(layer, 0)) + remainder
        ratio = np.divide(room, total, out=np.zeros_like(room), where=np.asarray(total) > 0)
        for light, trace in traces.items():
            fitted = (pixels(light) + trace) * ratio
            if light in emitted:
                beauty = np.maximum(beauty - fitted, 0) + pixels(light)
            else:
                self.results[light] = fitted
        return beauty


def _layers_in(terms: Iterable[Term]) -> list[Layer]:
    return list(dict.fromkeys(layer for term in terms for layer in (term.light, term.color) if layer))


def _total(terms: Sequence[Term], pixels: Pixels) -> Image:
    parts = (pixels(term.light) * pixels(term.color) if term.color else pixels(term.light) for term in terms)
    return np.asarray(sum(parts), np.float32)
