"""`grainless denoise` over many files. Start at pipeline.py, which reads one frame and writes another around each call.

plan.py lists the work, loader.py reads a frame, write_passes.py makes all that is written for it, and outputs.py writes
it. resume.py decides which outputs are still up to date, and watch.py follows a running render.
"""
