"""The quality `best`: three networks denoise the frame, and a fourth weighs their results pixel by pixel.

passes.py     which networks run, and in what order
fireflies.py  what is taken out of the frame first
combiner.py   what the fourth network sees, and what is done with its weights
host.py       runs those steps on arrays in host memory; gpu/cuda/best.py does it on the GPU

docs/best.md has the method and the figures.
"""
