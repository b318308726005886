"""Works out what the panels show about a picture, off the main thread.

error_metrics.py, inspector.py and feature_maps.py stand alone. Start at `update` in each, which the loop calls.
"""
