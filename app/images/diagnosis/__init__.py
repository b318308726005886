"""Looks at a frame's pixels, and fills in its `Diagnosis`. Start at `diagnose` in checks.py.

guides.py judges the albedo and the normal. The tests for noise are in gpu/noise.py, since the denoiser uses them too.
"""
