"""The benchmark. Start at timing.py, which times a call beside the real OIDN (oidn.py) and its floor (roofline.py)."""
