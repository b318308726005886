"""Relates a frame to those around it, for the viewer and the batch. The blend's arithmetic is gpu/blend.py.

For files, start at sliding_window.py: shots.py says which frames are neighbours, align.py finds the motion between two
(from vectors.py or optical_flow.py), and blend.py blends them. For live frames, see dropped_frames.py.
"""
