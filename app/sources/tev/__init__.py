"""A port that speaks the protocol of the tev image viewer, so that renderers can stream into grainless.

Start at server.py. packets.py parses, assembler.py makes frames of tiles, and image.py is the viewer's source.
"""
