"""Keeps a sequence on side B at the frame number of the one on side A."""

from ...sources.source import HasTimeline, ReadsFiles
from ...state.images import OpenImage


def _counterpart(leader: HasTimeline, index: int | None, follower: HasTimeline) -> int | None:
    """Files with no number go by their place."""
    if index is None:
        return None
    if (number := leader.files[index].number) is not None:
        return follower.index_of_number(number)
    return index if index < len(follower.files) else None


def follow_frame_number(a: OpenImage, b: OpenImage) -> str | None:
    """Says why, if B has no frame to set beside A's. Unless both are sequences there is nothing to do."""
    leader, follower, files = a.can(HasTimeline), b.can(HasTimeline), b.can(ReadsFiles)
    index = leader.index_of(a.newest.frame.path) if leader and a.newest else None
    if leader is None or follower is None or index is None or files is None:
        return None
    if not follower.files:
        return None if files.loading else b.problem
    # The same loop, so that B reads ahead what A will want.
    first, last = (_counterpart(leader, point, follower) for point in (leader.in_point, leader.out_point))
    follower.in_point, follower.out_point, follower.playing = first, last, False
    if (found := _counterpart(leader, index, follower)) is None:
        number = leader.files[index].number
        return f"B has no frame {index + 1 if number is None else number}"
    follower.seek(found)
    return None if files.loading else b.problem
