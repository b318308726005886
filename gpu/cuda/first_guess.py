"""Builds a pipeline with no timing: from the tuner's kept choice, or else from the best guess for each layer."""

from ..transfer import Encoding
from .ops.layer_plan import LayerPlan
from .ops.memory_plan import MemoryPlan
from .ops.policy import PipelineKey, favours_mma_kernels
from .ops.steps import Form, forms_of, layer_steps
from .ops.tile_shapes import Shape
from .pipeline import Pipeline
from .selection.candidates import LayerSearch, Workbench, first_sound_plans, trusted_plans
from .selection.kernel_cache import KernelCache
from .selection.tuning_cache import ChoiceFile


def _recalled_plans(bench: Workbench, store: KernelCache, key: PipelineKey) -> list[LayerPlan] | None:
    choices = ChoiceFile(bench.device, key).read()
    if any(choice.form is Form.OWN for choice in choices.values()):
        # Tuning may have had to give up half sums, and chosen among the kernels for float.
        bench.mma_kernels = store.passed([*key.shapes(bench.device), *key.safer.shapes(bench.device)])
    layer_plans = []
    for layer in key.network.layers:
        choice = choices.get(layer.name)
        has_half = choice is not None and any("half" in label.split("_") for label in choice.engines)
        search_key = key if has_half else key._replace(half_sums=False)
        if not (layer_plan := choice and LayerSearch(bench, search_key, layer).recall(choice)):
            return None
        layer_plans.append(layer_plan)
    return layer_plans


def build_pipeline(bench: Workbench, store: KernelCache, key: PipelineKey, encoding: Encoding, wait: bool) -> Pipeline:
    """Without `wait`, kernels that have had no trial get one in the background, and cuDNN runs in their place."""
    # Memory first, so that a size which does not fit is given up before any planning.
    size = key.height, key.width
    steps = [step for layer in key.network.layers for step in layer_steps(layer, forms_of(layer)[0], *size)]
    bench.arena.reserve(MemoryPlan(steps).size_bytes)
    if layer_plans := _recalled_plans(bench, store, key):
        return Pipeline(key, encoding, layer_plans, is_tuned=True)
    untried: list[Shape] = []

    def choose(allowed: PipelineKey) -> list[LayerPlan]:
        shapes = allowed.first_shapes(bench.device)
        if wait or store.has_judged(shapes):
            store.judge(shapes, bench.cancelled)
            bench.mma_kernels = store.passed([*shapes, *allowed.shapes(bench.device)])
            return first_sound_plans(bench, allowed._replace(kernels="own") if shapes else allowed)
        untried.extend(shapes)
        store.judge_in_background(shapes)
        return first_sound_plans(bench, key.safest)

    starts_on_mma = key.kernels == "own" or favours_mma_kernels(bench.device)
    layer_plans, psnr_db = trusted_plans(bench, key if starts_on_mma else key.safest, encoding, choose, store)
    pipeline = Pipeline(key, encoding, layer_plans)
    pipeline.psnr_db, pipeline.awaits_trial = psnr_db, bool(untried)
    return pipeline
