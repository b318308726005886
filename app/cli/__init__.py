"""The `grainless` command. Start at main.py; each subcommand is the module of its name.

A command parses flags and prints. Its work is done in the other folders.
"""
