"""Trains the combiner of the quality `best`. scripts/train-combiner runs it.

shots.py      noisy pictures with their truth: rendered, or made from a render
effects.py    what renders hold that the guides do not show, and the other way round
examples.py   the candidates that `best` makes of each shot, stored
objective.py  batches, and the loss
"""
