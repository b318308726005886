"""Reads and writes files, knowing nothing of what their layers mean. Start at image_file.py and encoder.py.

exr_export.py copies an EXR with some channels replaced, and movie.py writes H.264. Every output goes through a `Guard`
from overwriting.py, which goes by the labels that labels.py alone reads and writes.
"""
