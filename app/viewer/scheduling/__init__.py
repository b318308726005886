"""Takes frames from their sources through the denoiser, without ever waiting. Start at scheduler.py.

Each image has a `Stream` (stream.py): live.py for stills and renderers, rendered.py for the path tracer, and
flipbook.py for sequences. They give their work to worker.py; only gpu_path.py denoises on the main thread.
"""
