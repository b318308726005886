"""OpenGL's plumbing. Start at surface.py: what the viewer draws on, which is a window or, with no display, EGL.

objects.py owns textures and programs, and interop.py lends textures to CUDA.
"""
