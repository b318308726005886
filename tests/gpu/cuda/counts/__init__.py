"""Counts a frame's work with no GPU: `python -m tests.gpu.cuda.counts` prints all, and test_counts.py holds them."""
