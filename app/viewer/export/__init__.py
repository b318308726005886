"""What the viewer saves. Start at outputs.py.

frames.py saves denoised frames, and layout.py the layout as a picture or a movie, for which play_once.py plays a shot.
"""
