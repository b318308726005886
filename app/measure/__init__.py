"""Measures speed and picture quality. docs/measuring.md is its manual.

records/   frame-time records, and `grainless stats`
quality/   image error, for `grainless compare` and the viewer
bench/     `grainless bench`
doctor.py  `grainless doctor`
"""
