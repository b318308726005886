from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from grainless.app.tracer.catalogue import load_scene
from grainless.app.tracer.film import Film
from grainless.app.tracer.packing import definitions
from grainless.app.tracer.renderer import Renderer, Style


@pytest.fixture(scope="package")
def renderer_for(gl_context):
    """Scenes that need the same shaders share them, since compiling takes most of a test's time."""
    renderers = {}
    with ExitStack() as owned:

        def renderer_for(scene, **style):
            key = definitions(scene, False)
            if key not in renderers:
                renderers[key] = owned.enter_context(closing(Renderer(scene)))
            renderers[key].load(scene, Style(**style), 1)
            return renderers[key]

        yield renderer_for


@pytest.fixture
def trace(renderer_for, tmp_path):
    """The colour, albedo and normal of a Gltf or a file, with no automatic light and no limit on fireflies."""

    def trace(file, camera, samples=32, side=32, filter_sigma_px=0.01, **changes):
        scene = load_scene(file.write(tmp_path / "scene.glb") if hasattr(file, "write") else file)
        renderer = renderer_for(replace(scene, **{"indirect_limit": np.inf} | changes), filter_sigma_px=filter_sigma_px)
        with closing(Film(side, side)) as film:
            renderer.add_samples(film, camera, samples)
            return np.split(film.read(), 3, axis=-1)

    return trace
