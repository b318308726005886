"""Loads a scene, and again whenever one of its files is saved. Meshes load on another thread."""

import logging
import time
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from pathlib import Path

from .. import jobs
from ..tracer.catalogue import describe_scene, load_meshes, scene_path, with_mesh
from ..tracer.loading import Loading
from ..tracer.scene import Scene

CHECK_INTERVAL_S = 0.25

_log = logging.getLogger(__name__)


class WatchedScene:
    def __init__(self, name: str | Path) -> None:
        """A mistake in a TOML file is raised here, and one in a mesh file by `poll`."""
        self.name, self._path = Path(name).name, scene_path(name).absolute()
        self.scene: Scene | None = None
        self.progress: tuple[str, float] | None = None  # the step, and the share that is done
        self._loading = self._loaded = Loading()  # the last attempt, and the last that gave a scene
        self._load: Future[Scene] | None = None
        self._check_due_s, self._is_closed = 0.0, False
        self._begin()

    @property
    def left_out(self) -> list[str]:
        return self._loaded.left_out

    def _report(self, step: str, share: float) -> None:
        if self._is_closed:
            raise CancelledError
        self.progress = f"{self.name}: {step}", share

    def _begin(self) -> None:
        self._loading = loading = Loading(self._report)
        loading.watch(self._path)
        scene, last = describe_scene(self._path), self.scene
        if last and last.mesh and self._can_keep_mesh(last, scene):
            loading.stamps, loading.left_out = self._loaded.stamps | loading.stamps, self._loaded.left_out
            scene = with_mesh(scene, last.mesh)
        elif scene.placed_meshes:
            self._report("reading", 0.0)
            self._load = jobs.start(partial(load_meshes, scene, loading), "scene", abandonable=True)
            return
        self._load = Future()
        self._load.set_result(scene)

    def _can_keep_mesh(self, last: Scene, scene: Scene) -> bool:
        """Only the rest of a TOML file has changed."""
        is_alike = (last.placed_meshes, not last.shapes, last.has_own_camera) == (
            scene.placed_meshes,
            not scene.shapes,
            scene.has_own_camera,
        )
        files = {placed.file for placed in scene.placed_meshes}
        return is_alike and self._loaded.changed_files <= {self._path} - files

    def check_now(self) -> None:
        self._check_due_s = 0.0

    def poll(self, *, waits: bool = False) -> Scene | None:
        """The scene, if a load has just ended. It raises that load's error, and `scene` then stays as it was."""
        if self._load is None and time.monotonic() >= self._check_due_s:
            self._check_due_s = time.monotonic() + CHECK_INTERVAL_S
            if self._loading.changed_files:
                self._begin()
        if self._load is None or not wait([self._load], None if waits else 0).done:
            return None
        load, self._load, self.progress = self._load, None, None
        told, self.scene, self._loaded = self.left_out, load.result(), self._loading
        if self.left_out and self.left_out != told:
            _log.warning("%s is shown without %s", self.name, ", ".join(self.left_out))
        return self.scene

    def close(self) -> None:
        """A load that is under way ends at its next step."""
        self._is_closed = True
