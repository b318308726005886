"""The frame loop: input, requests, the scheduler, and a redraw."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from ...weights.errors import GrainlessError
from ..failures import describe
from ..gl.surface import Surface
from ..gl.timer import GlTimer
from ..images.formats.overwriting import CONFIRMED
from ..jobs import Jobs
from ..sources.source import Converges, HasTimeline, Renders
from ..state.actions import Action
from ..state.commands import quit_viewer
from ..state.denoising import Denoising
from ..state.images import OpenImage
from ..state.messages import window_log
from ..state.results import DenoiserSettings, Result
from ..state.view import Window
from ..state.viewer import ViewerState
from ..tracer.catalogue import is_scene_file, scene_names
from .analysis.error_metrics import ErrorMetrics
from .analysis.feature_maps import FeatureMaps
from .analysis.inspector import Inspector, normalise
from .analysis.passes import PassViewer
from .display.frame_times import FrameClock
from .display.messages import MessageBoard
from .display.pacing import Pacer
from .display.screen import Screen
from .display.view_transform import ViewSwitch
from .export.frames import result_saver, save_pixels
from .export.outputs import Outputs
from .file_choice import confirm_path, list_folder
from .memory import Memory
from .open_images import OpenImages
from .options import ViewOptions
from .scheduling.model_choice import ModelChoice
from .scheduling.scheduler import Scheduler
from .scheduling.weight_supply import WeightSupply
from .scheduling.worker import DenoiseWorker
from .shot_form import choose_shot_input, choose_shot_output, plan_shot
from .shot_runner import ShotRunner
from .tev_port import TevPort
from .tracing import Tracing

POLL_INTERVAL_S = 0.02
PLAYING_POLL_INTERVAL_S = 0.002
CONVERGED_POLL_INTERVAL_S = 0.25  # input and finished work wake it, so this is only for a scene file that is saved

_log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self, surface: Surface, options: ViewOptions, first: OpenImage | None = None, memory: Memory | None = None
    ) -> None:
        """`first` is shown in place of the path tracer. The surface stays open when the loop is closed."""
        self.surface, self.options = surface, options
        self.state = state = ViewerState(
            window=Window(vsync=options.vsync and surface.vsync),
            denoising=Denoising(options.backend, options.quality, options.prefilter, options.temporal),
        )
        memory = memory or Memory(options)
        memory.restore(state, surface)
        self._remember = partial(memory.save, state, surface)
        state.images.scenes = tuple(scene_names())
        self.repeats_stills = options.frames is not None
        self._was_visible, self._has_next_frame = True, False
        is_live = all(map(is_scene_file, options.paths)) and options.quality is None
        settings = DenoiserSettings(options.backend, options.quality, options.weights, options.threads, is_live)
        cache_bytes = None if options.cache_gb is None else max(int(options.cache_gb * 1e9), 1)
        with ExitStack() as owned:

            def own(part: Any) -> Any:
                return owned.enter_context(closing(part))

            self._messages: MessageBoard = own(MessageBoard(state, surface.wake))
            self._jobs = jobs = Jobs(surface.wake)
            owned.callback(jobs.finish)
            self.images: OpenImages = own(OpenImages(state, options))
            self._tracing: Tracing = own(Tracing(state, self.images, jobs, options))
            self._port: TevPort = own(TevPort(state, self.images, options.reading))
            timer: GlTimer = own(GlTimer())
            asks_first = first is None and not options.is_unattended
            self._weights = WeightSupply(state, jobs, options.weights, asks_first=asks_first)
            self._models, worker = ModelChoice(state, settings, self._weights), DenoiseWorker(settings, surface.wake)
            own(worker)
            self.scheduler: Scheduler = own(Scheduler(state, worker, self._models, timer, cache_bytes))
            self._clock = FrameClock(state, timer, options)
            owned.callback(self._clock.record, None)
            self.screen: Screen = own(Screen(surface, state, self._clock, options.ui_scale))
            self._pacer = Pacer(state, options)
            self._views = ViewSwitch(state, self.screen.canvas, jobs, options.view, memory.view)
            self._weights.on_arrival.append(self._views.look_again)
            self.outputs: Outputs = own(Outputs(state, jobs, self.screen.canvas, self._views, options))
            self._errors = ErrorMetrics(state, jobs)
            self._shot: ShotRunner = own(ShotRunner(state, surface.wake))
            closer_looks = PassViewer(state, jobs, worker), Inspector(state, jobs), FeatureMaps(state, worker)
            self._followers = *closer_looks, self._errors, self._views, self._shot
            self._open_first_images(first)
            self._clock.record(options.record, overwrite=options.overwrite)
            owned.callback(self._remember)
            self._owned = owned.pop_all()

    def _open_first_images(self, first: OpenImage | None) -> None:
        options, images = self.options, self.state.images
        if options.reference:
            from ..images.reader import read_picture

            self._errors.set_reference(read_picture(options.reference))
        if options.listen is not None:
            self._port.listen(options.listen)
            images.listen_address = images.listening_on or options.listen
        if first:
            self.images.add(first)
        elif options.scene or not (options.paths or options.listen is not None):
            self._tracing.open(options.scene or images.scenes[0], waits=options.is_unattended)
        if options.paths:
            self._open(list(options.paths), waits=options.is_unattended)
        if options.against:
            self.images.open_against(options.against)
        if options.frames and images.wanted and (timeline := images.wanted.can(HasTimeline)):
            timeline.playing = True

    def _open(self, paths: list[Path], *, waits: bool = False) -> None:
        """A drop may hold a scene and a record beside its images."""
        records = [path for path in paths if path.suffix.lower() == ".csv"]
        scenes = [path for path in paths if is_scene_file(path)]
        companions = [path for path in paths if scenes and path.suffix.lower() in (".bin", ".mtl")]
        if images := [path for path in paths if path not in (*records, *scenes, *companions)]:
            self.images.open_paths(images)
        for path in scenes[:1]:
            self._tracing.open(path, waits=waits)
            self.state.images.note_opened(path)
        for path in records[:1]:
            self._clock.load_baseline(path)
        self.state.window.last_folder = paths[0].absolute().parent if paths else self.state.window.last_folder
        self._remember()

    @property
    def is_closing(self) -> bool:
        return self.state.quit or self.surface.should_close

    @property
    def is_settled(self) -> bool:
        """The view and the figures for the picture now shown have all come."""
        return self._errors.is_settled and self._views.is_settled

    def step(self, *, sleep: bool = True, advance: bool = True, awaited: OpenImage | None = None) -> Result | None:
        """Gives the new denoised frame, if one was shown. Without `advance`, the picture stays as it is.

        `awaited` is denoised even while it is on neither side.
        """
        state = self.state
        self.surface.wait(self._idle_time_s() if sleep else 0.0)
        self.screen.take_input()
        if state.shot.is_running and self.surface.should_close:
            self.surface.stay_open()
            quit_viewer(state)
            state.changed = True
        while state.requests:
            self._guarded(self._perform, *state.requests.popleft())
        state.changed |= self._jobs.collect()
        self._guarded(self._port.update)
        self._guarded(self._tracing.update)
        self._guarded(self.images.update)
        self._pacer.update()
        is_visible = self.screen.is_visible
        is_recording = state.timing.recording_to is not None
        repeats = (self.repeats_stills or is_recording) and not state.frames_flow
        is_fed = (state.is_live or state.images.wanted) and not state.can(Renders)
        # Minimised, the tracer rests; a run that counts or records frames goes on, and so does a stream.
        is_working = advance and (is_visible or self.repeats_stills or is_recording or is_fed or awaited)
        fresh = self.scheduler.advance(repeat_stills=repeats, awaited=awaited) if is_working else None
        self._has_next_frame = bool(is_working and self.scheduler.has_work)
        for follower in self._followers:
            follower.update()
        self._messages.update()
        upload, display = self.screen.redraw()
        is_paused = not state.frames_flow and (state.is_live or not repeats)
        if is_paused or not is_working or state.window.dialog or is_visible != self._was_visible:
            self._clock.rest()
        self._was_visible = is_visible
        if fresh:
            self._clock.note_shown(fresh, upload, display)
            self._pacer.note_shown(fresh, upload, display)
        self._write(fresh)
        return fresh

    def _write(self, fresh: Result | None) -> None:
        """What the command line asked for ends the run if it fails. What a button began only stops."""
        options = self.options
        for write, stop, is_asked_for in (
            (self._clock.collect, partial(self._clock.record, None), options.record),
            (partial(self.outputs.update, fresh), self.outputs.close, options.save_frames or options.export),
        ):
            try:
                write()
            except GrainlessError as error:
                if is_asked_for:
                    raise
                self._guarded(stop)
                _log.error(error)

    def _idle_time_s(self) -> float:
        if self.surface.events or self.state.requests or self._has_next_frame:
            return 0.0
        state, images = self.state, self.state.images
        timeline, converging = state.can(HasTimeline), state.can(Converges)
        poll_s = PLAYING_POLL_INTERVAL_S if timeline and timeline.playing else POLL_INTERVAL_S
        if (
            converging
            and converging.has_converged
            and not (images.listening_on or images.wanted or images.progress or state.compare.against)
        ):
            poll_s = CONVERGED_POLL_INTERVAL_S
        return poll_s if (redraw_s := self.screen.redraw_in_s) is None else min(poll_s, redraw_s)

    @staticmethod
    def _guarded(work: Callable[..., object], *arguments: Any) -> None:
        try:
            work(*arguments)
        except (GrainlessError, OSError) as error:
            _log.error(describe(error))

    def _perform(self, action: Action, argument: Any) -> None:
        state, images, errors, outputs, screen = self.state, self.images, self._errors, self.outputs, self.screen
        handlers: dict[Action, Callable[[Any], object]] = {
            Action.OPEN: self._open,
            Action.SELECT: images.select,
            Action.CLOSE: images.close_image,
            Action.RELOAD: lambda _: self._reload(),
            Action.SET_ROLES: images.set_roles,
            Action.TRACE: self._tracing.open,
            Action.RESIZE: self._tracing.resize,
            Action.LIGHT: self._tracing.light,
            Action.OPEN_SKY: self._tracing.open_sky,
            Action.LISTEN: self._port.listen,
            Action.RECORD: self._clock.record,
            Action.RECORD_CAMERA: outputs.record_camera,
            Action.MARK: lambda _: self._clock.mark(),
            Action.SET_AGAINST: images.set_against,
            Action.OPEN_AGAINST: images.open_against,
            Action.LOAD_REFERENCE: errors.load_reference,
            Action.PIN_REFERENCE: errors.pin,
            Action.CLEAR_REFERENCE: errors.set_reference,
            Action.NORMALISE: lambda _: normalise(state),
            Action.LIST_VIEWS: lambda _: self._views.list_views(),
            Action.LIST_FOLDER: partial(list_folder, state),
            Action.CONFIRM_PATH: partial(confirm_path, state),
            # The dialog has asked before any file is replaced.
            Action.SAVE_RESULT: lambda path: outputs.save(result_saver(path, state.result, CONFIRMED)),
            Action.EXPORT: lambda path: outputs.export(path, CONFIRMED),
            Action.SCREENSHOT: lambda path: outputs.save(partial(save_pixels, path, screen.screenshot(), CONFIRMED)),
            Action.COPY: self._copy,
            Action.PLAN_SHOT: partial(plan_shot, state, self.options),
            Action.SHOT_INPUT: partial(choose_shot_input, state, self.options),
            Action.SHOT_OUTPUT: partial(choose_shot_output, state),
            Action.START_SHOT: lambda _: self._shot.start(),
            Action.CANCEL_SHOT: lambda _: self._shot.cancel(),
            Action.OFFER_WEIGHTS: self._weights.offer,
            Action.IMPORT_WEIGHTS: self._weights.import_from,
            Action.DOWNLOAD_WEIGHTS: lambda _: self._weights.download(),
        }
        _log.debug("%s: %s", action.name, argument.name if isinstance(argument, OpenImage) else argument)
        state.changed = True
        if action is not Action.MARK:
            self._clock.rest()
        handlers[action](argument)

    def _copy(self, text: str) -> None:
        self.surface.set_clipboard(text)
        window_log.info("Copied to the clipboard.")

    def _reload(self) -> None:
        self.images.reload(self.state.images.selected)
        self._models.reload_weights()

    def close(self) -> None:
        self._owned.close()
