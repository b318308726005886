"""One panel a file. Start at sidebar.py, which lists them by tab.

A panel draws from the state and sets its fields. For anything else it calls a command or requests an `Action`.
"""
