"""CUDA, cuDNN and NVRTC, with their errors checked. Start at api.py: devices, memory, streams, events and graphs.

libraries.py alone loads the libraries, so it is where the tests put their stand-in.
"""
