"""What keys, flags, panels and tests read and write. Start at `ViewerState` in viewer.py.

keys.py is the table of keys and menus, commands.py changes the state, needs.py says when a command has nothing to do,
and actions.py lists what only the frame loop can do.
"""
