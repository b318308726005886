"""Decides from names what each layer or file holds. Start at names.toml, the table of what renderers call them.

roles.py chooses the colour and the guides, sidecars.py finds guides in other files, and passes.py sorts the rest.
"""
