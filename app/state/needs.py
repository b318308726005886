"""Why a control has nothing to do just now, or "" if it has. The menus and the panels grey it out with that reason."""

from ...gpu.models import BEST, REALTIME
from ...weights.store import is_offline
from ..sources.source import HasCamera, HasTimeline, Reloads
from .geometry import has_pass_list
from .viewer import ViewerState

PREFILTERING = ("high", BEST)


def _unless(is_met: object, reason: str) -> str:
    return "" if is_met else reason


def nothing(_state: ViewerState) -> str:
    return ""


def picture(state: ViewerState) -> str:
    return _unless(state.frame, "Open a render first.")


def result(state: ViewerState) -> str:
    return _unless(state.result and state.result.denoised, "Nothing has been denoised yet.")


def closable(state: ViewerState) -> str:
    return _unless(state.images.selected and state.images.selected.is_closable, "There is no image to close.")


def reloadable(state: ViewerState) -> str:
    return _unless(state.can(Reloads) or state.is_live, "Open a render first.")


def other_image(state: ViewerState) -> str:
    return _unless(len(state.images.open) > 1, "No other image is open.")


def passes(state: ViewerState) -> str:
    return _unless(state.layer_names(), "This picture has no other passes.")


def pass_list(state: ViewerState) -> str:
    return _unless(has_pass_list(state), "Only for a file or a stream that has several passes.")


def camera(state: ViewerState) -> str:
    return _unless(state.can(HasCamera), "Only for a 3D scene.")


def timeline(state: ViewerState) -> str:
    return _unless(state.can(HasTimeline), "Only for a sequence of frames.")


def playback(state: ViewerState) -> str:
    return _unless(state.can(HasTimeline) or state.can(HasCamera), "Only for a sequence of frames or a 3D scene.")


def neighbours(state: ViewerState) -> str:
    return _unless(state.is_live or state.can(HasTimeline), "A single picture has no other frames to blend with.")


def history(state: ViewerState) -> str:
    return _unless(state.is_live, "Only for a live source, such as the path tracer.")


def faults(state: ViewerState) -> str:
    is_met = state.can(HasTimeline) or (state.frame and state.frame.diagnosis.faults is not None)
    return _unless(is_met or state.view.mark_faults, "This picture has no faulty pixels.")


def alpha(state: ViewerState) -> str:
    return _unless(state.frame and "alpha" in state.frame.buffers, "This picture has no alpha.")


def reference(state: ViewerState) -> str:
    return _unless(state.compare.reference, "Load or pin a reference first.")


def measurement(state: ViewerState) -> str:
    return _unless(
        state.compare.reference or state.compare.against, "Choose a reference, or a second quality or image."
    )


def record(state: ViewerState) -> str:
    return _unless(state.timing.recording_to, "Start a record first.")


def network(_state: ViewerState) -> str:
    return _unless(not is_offline(), "GRAINLESS_OFFLINE forbids downloads.")


def choice_of_prefilter(state: ViewerState) -> str:
    info = state.result.info if state.result else None
    quality = state.denoising.quality or (info.quality if info else "")
    if quality == REALTIME:
        return "Realtime cannot prefilter the guides."
    if quality in PREFILTERING:
        return f"{quality.capitalize()} always prefilters the guides."
    return _unless(state.frame is None or state.frame.guides, "This picture has no guides.")
