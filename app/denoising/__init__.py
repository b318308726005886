"""What is done to one frame, for the viewer and the batch alike. Start at `denoise` in denoise.py.

recipe.py holds the user's choices, and passes.py denoises light passes so that they still add up.
"""
