"""The CUDA engine. Start at engine.py; docs/cuda.md explains it.

pipeline.py is a network at one size, and autotune.py makes a faster one. temporal.py, convergence.py and best.py
work between calls.

selection/  which kernel runs each layer, and the checks that it must pass
ops/        the work that goes on a stream; the kernels' source is in kernels/
runtime/    CUDA's own libraries, checked
"""
