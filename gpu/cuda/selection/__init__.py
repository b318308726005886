"""Finds what may run each layer, and proves it right before a frame uses it. Start at candidates.py.

A kernel of ours first runs in sandbox.py's child process, then must pass layer_check.py and network_check.py.
kernel_cache.py and tuning_cache.py keep the outcome for later runs.
"""
