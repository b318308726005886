"""One frame among many that lacks a guide is flagged and denoised without it, not refused."""

from collections.abc import Callable

from ...frame import GUIDES, Frame
from ..errors import MissingLayerError
from ..options import ReadOptions


def with_what_it_has(
    read: Callable[[ReadOptions], Frame], options: ReadOptions, others_have: Callable[[str], bool] | None = None
) -> Frame:
    """What `read` gives, with a warning for each guide that it lacks.

    `others_have(role)` says whether other frames of the sequence have that guide. With it, a named guide that no frame
    has is a wrong name and stays an error, and a guide that the others have is missed even if it was not named.
    """
    possible, missing = options, []
    while True:
        try:
            frame = read(possible)
            break
        except MissingLayerError as error:
            if error.role not in GUIDES or (others_have and not others_have(error.role)):
                raise
            possible = possible.without(error.role)
            missing.append(error.role)
    if others_have:
        unnamed = (role for role in GUIDES if getattr(options, role) is None and role not in frame.origin.roles)
        missing += filter(others_have, unnamed)
    warnings = (_warning(role, getattr(options, role), others_have is not None) for role in missing)
    return frame.with_warnings(*warnings)


def unlike_the_others(role: str) -> str:
    return f"has no {role}, unlike other frames of its sequence; denoised without it"


def _warning(role: str, name: str | None, others_have_it: bool) -> str:
    if others_have_it:
        return unlike_the_others(role)
    return f"the frame has no {role} {name!r}, and is denoised without it"
