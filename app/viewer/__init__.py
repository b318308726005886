"""The viewer. Start at `Loop.step` in loop.py. launch.py opens it, and session.py runs it as the flags ask.

export/      saves frames, screenshots and movies
display/     draws the window, and takes its input
analysis/    passes, error figures, histograms and feature maps
scheduling/  takes frames from the sources through the denoiser
"""
