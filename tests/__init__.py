import os

# Before NumPy loads: OpenBLAS's idle threads would spin on the cores that the engines need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
