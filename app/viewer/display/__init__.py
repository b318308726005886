"""The window's side of the loop. Start at screen.py, which takes input and redraws.

canvas.py draws the picture, and controls.py handles keys and the mouse. frame_times.py times and records frames, and
pacing.py passes their cost on to a renderer's viewport.
"""
