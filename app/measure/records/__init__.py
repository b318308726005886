"""Frame-time records. Start at format.py, which names their files and columns; writer.py and reader.py follow it.

stats.py sums up a run, and regression.py says whether two differ. plot.py and trace.py draw them.
"""
