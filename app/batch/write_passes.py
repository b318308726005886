"""Makes all that is written for a frame out of its denoised beauties: the passes, the grain and the noisy copy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...gpu import Denoiser
from ...gpu.transfer import Image
from ..denoising.denoise import Denoised, with_grain
from ..denoising.passes import Passes
from ..denoising.recipe import Recipe
from ..frame import Frame
from ..images.aovs.passes import DENOISED_KINDS, PassKind, passes_of
from ..images.exr_edits import Planes, exr_planes, input_layer, noisy_copy, put
from ..images.formats.exr_export import Edits
from ..images.formats.image_file import ImageFile
from ..images.formats.labels import RESULT, Labels
from ..images.reader import read_in_turn
from .loader import Loaded
from .pass_store import PassStore
from .plan import FrameTask


@dataclass(frozen=True)
class Finished:
    frame: Frame  # the first beauty
    color: Image
    alpha: Image | None
    edits: Edits | None  # if more than that is written
    model: str
    notes: list[str]
    is_new: bool  # something was denoised that had not been before
    labels: Labels = RESULT


def finish(
    denoiser: Denoiser,
    recipe: Recipe,
    task: FrameTask,
    loaded: Loaded,
    results: list[Denoised],
    scale_of: Callable[[Frame], float | None],
) -> Finished:
    models, notes = [done.model for done in results], [note for done in results for note in done.notes]
    alphas = [done.alpha.array() if done.alpha else None for done in results]
    colors, edits = [done.color.array() for done in results], None
    is_new = not all(
        frame.is_denoised or ("denoised" in frame.buffers and not recipe.temporal) for frame in loaded.frames
    )
    if len(results) == 1 and not (loaded.layers or recipe.passes or recipe.keep_noisy):
        colors = [with_grain(colors[0], loaded.frames[0].color, recipe.mix)]
    else:
        planes, copies, store = Planes(), dict[int, dict[str, int]](), PassStore(task.output.parent)
        with ImageFile(task.item.path) as image:
            for index, frame in enumerate(loaded.frames):
                beauty = input_layer(image, frame)
                found = passes_of(image.layers, beauty)
                named = [layer for layer in loaded.layers if layer.view == beauty.view and layer not in store.planes]
                wanted = DENOISED_KINDS | {PassKind.UNKNOWN} if recipe.passes else set()
                kinds = {layer: kind for layer, kind in found.items() if kind in wanted and layer not in store.planes}
                kinds |= {layer: found.get(layer, PassKind.LIGHT) for layer in named}
                if clean := [layer for layer in kinds if layer.name in frame.origin.denoised_layers]:
                    notes.append("passes that are already denoised are not denoised again")
                    kinds = {layer: kind for layer, kind in kinds.items() if layer not in clean}
                is_final = recipe.temporal or not recipe.passes or "denoised" in frame.buffers
                passes = Passes(denoiser, recipe, frame, partial(read_in_turn, image, beauty), store, scale_of)
                colors[index] = passes.run(kinds, named, colors[index], is_final=is_final)
                models, notes = models + passes.models, notes + passes.notes
                is_new |= bool(passes.models)
                for layer in kinds.keys() & store.planes.keys():
                    put(planes, image, beauty, layer, store.planes[layer])
                for part, channels in exr_planes(image, frame, colors[index], alphas[index]).items():
                    planes.setdefault(part, {}).update(channels)
                if recipe.keep_noisy and not frame.is_denoised:
                    copies.setdefault(beauty.part, {}).update(noisy_copy(image, beauty))
        edits = Edits(planes, {part: channels for part, channels in copies.items() if channels})
    model = ", ".join(dict.fromkeys(name for names in models for name in names.split(", ")))
    return Finished(loaded.frames[0], colors[0], alphas[0], edits, model, notes, is_new)
