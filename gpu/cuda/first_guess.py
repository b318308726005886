"""Builds a pipeline with no timing: from the tuner's kept choice, or else from the best guess for each layer."""

from ..transfer import Encoding
from .ops.layer_plan import Stage
from .ops.memory_plan import Layout
from .ops.policy import PipelineKey, favours_own_kernels
from .ops.steps import Form, forms_of, layer_steps
from .ops.tile_shapes import Shape
from .pipeline import Pipeline
from .selection.candidates import LayerSearch, Workbench, first_sound_stages, trusted_stages
from .selection.kernel_cache import KernelStore
from .selection.tuning_cache import ChoiceFile


def _recalled_stages(bench: Workbench, store: KernelStore, key: PipelineKey) -> list[Stage] | None:
    choices = ChoiceFile(bench.card, key).read()
    if any(choice.form is Form.OWN for choice in choices.values()):
        # Tuning may have had to give up half sums, and chosen among the kernels for float.
        bench.own_kernels = store.passed([*key.shapes(bench.card), *key.safer.shapes(bench.card)])
    stages = []
    for layer in key.network.layers:
        choice = choices.get(layer.name)
        has_half = choice is not None and any("half" in label.split("_") for label in choice.engines)
        search_key = key if has_half else key._replace(half_sums=False)
        if not (stage := choice and LayerSearch(bench, search_key, layer).recall(choice)):
            return None
        stages.append(stage)
    return stages


def build_pipeline(bench: Workbench, store: KernelStore, key: PipelineKey, encoding: Encoding, wait: bool) -> Pipeline:
    """Without `wait`, kernels that have had no trial get one in the background, and cuDNN runs in their place."""
    # Memory first, so that a size which does not fit is given up before any planning.
    size = key.height, key.width
    steps = [step for layer in key.network.layers for step in layer_steps(layer, forms_of(layer)[0], *size)]
    bench.arena.reserve(Layout(steps).size_bytes)
    if stages := _recalled_stages(bench, store, key):
        return Pipeline(key, encoding, stages, is_tuned=True)
    untried: list[Shape] = []

    def choose(allowed: PipelineKey) -> list[Stage]:
        shapes = allowed.first_shapes(bench.card)
        if wait or store.has_judged(shapes):
            store.judge(shapes, bench.cancelled)
            bench.own_kernels = store.passed([*shapes, *allowed.shapes(bench.card)])
            return first_sound_stages(bench, allowed._replace(kernels="own") if shapes else allowed)
        untried.extend(shapes)
        store.judge_in_background(shapes)
        return first_sound_stages(bench, key.safest)

    starts_on_own = key.kernels == "own" or favours_own_kernels(bench.card)
    stages, psnr_db = trusted_stages(bench, key if starts_on_own else key.safest, encoding, choose, store)
    pipeline = Pipeline(key, encoding, stages)
    pipeline.psnr_db, pipeline.awaits_trial = psnr_db, bool(untried)
    return pipeline
