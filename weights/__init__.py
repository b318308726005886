"""The networks' weights: our two models, and the way to Intel's. Start at store.py, which finds a model by name.

catalogue.py lists the models, tza.py is their file format, and download.py and importer.py fill the cache.
blender.py finds Blender, which holds a copy of them.
"""
