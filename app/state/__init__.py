"""What keys, flags, panels and tests read and write. Start at `ViewerState` in viewer.py.

keys.py is the key table, commands.py changes the state, and actions.py lists what only the frame loop can do.
"""
