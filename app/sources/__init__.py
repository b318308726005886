"""Where the viewer's frames come from. Start at source.py, which says what a source can do.

file.py, sequence.py, tracer.py, program.py and tev/ are the sources. openers.py says which opens a path.
viewport.py chooses the size at which the tracer or a program renders.
"""
