"""Finds the frames of a shot, for the viewer, the batch and `compare`. Start at `ImageSequence` in frame_files.py.

numbering.py knows patterns and ranges, listing.py tells frames from their guides, and watching.py notices changes.
"""
