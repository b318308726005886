"""The viewer's own flow of frames from the path tracer, with no window or overlay, so it needs only PyOpenGL."""

import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace


class LiveTracer:
    def __init__(self, state, scheduler, source):
        self.state, self.scheduler, self.source = state, scheduler, source

    def frame(self):
        """The next result."""
        deadline_s = time.monotonic() + 300
        while not (result := self.scheduler.advance(repeat_stills=False)):
            assert time.monotonic() < deadline_s and not self.scheduler.failure, self.scheduler.failure
            time.sleep(0.001)
        return result

    def frame_on_device(self):
        """The tracer runs ahead while frames go through the host, so a few of those may come first."""
        for _ in range(8):
            result = self.frame()
            if self.scheduler.is_on_device:
                return result
        raise AssertionError(f"frames are {self.state.denoising.route}")

    def orbit(self):
        self.source.camera = replace(self.source.camera, yaw_deg=self.source.camera.yaw_deg + 2)


@contextmanager
def live_tracer(size, quality="realtime", temporal=None, scene="studio"):
    """Needs a current GL context."""
    from grainless.app.gl.timer import GlTimer
    from grainless.app.jobs import Jobs
    from grainless.app.sources.tracer import TracerSource
    from grainless.app.sources.viewport import Viewport, pace_of_device
    from grainless.app.state.denoising import Denoising
    from grainless.app.state.images import OpenImage
    from grainless.app.state.results import DenoiserSettings
    from grainless.app.state.view import Layout, View, Window
    from grainless.app.state.viewer import ViewerState
    from grainless.app.viewer.scheduling.model_choice import ModelChoice
    from grainless.app.viewer.scheduling.scheduler import Scheduler
    from grainless.app.viewer.scheduling.weight_supply import WeightSupply
    from grainless.app.viewer.scheduling.worker import DenoiseWorker

    state = ViewerState(View(Layout.SPLIT), Window(), denoising=Denoising("cuda", quality, False, temporal))
    settings = DenoiserSettings("cuda", quality, None, None, False)
    with ExitStack() as owned:
        source = owned.enter_context(closing(TracerSource(scene, Viewport(pace_of_device(""), size))))
        worker = owned.enter_context(closing(DenoiseWorker(settings, lambda: None)))
        models, timer = (
            ModelChoice(state, settings, WeightSupply(state, Jobs(lambda: None), None, asks_first=False)),
            owned.enter_context(closing(GlTimer())),
        )
        scheduler = owned.enter_context(closing(Scheduler(state, worker, models, timer, None)))
        state.images.selected = OpenImage("tracer", lambda _: source, source=source)
        state.images.open.append(state.images.selected)
        source.animate = False
        yield LiveTracer(state, scheduler, source)
