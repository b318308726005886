"""Trains the built-in model, and in combiner/ the combiner of `best`. Start at run.py; docs/model.md has the method.

The *_scenes.py modules make random scenes, dataset.py stores their renders, batches.py cuts examples from those, and
trainer.py takes the steps. parameters.py has the widths.
"""
