"""Turns what mesh files hold into the tables that the shaders read. Start at build.py. None of it needs OpenGL."""
