"""The error of an image against a reference. Start at metrics.py.

pairs.py finds the frames to compare, and sequence_scores.py scores them in turn.
"""
