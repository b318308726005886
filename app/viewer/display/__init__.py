"""The window's side of the loop. Start at screen.py, which takes input and redraws.

canvas.py draws the picture, controls.py handles keys and the mouse, and frame_times.py times and records frames.
"""
