"""Turns files and arrays into frames, and results into files. Start at reader.py and writer.py.

assembly.py makes a frame out of layers, for a file and for from_arrays.py alike.

sequences/  which files are the frames of a shot
aovs/       which layer or file is the colour, a guide or a pass
diagnosis/  what is wrong with the pixels
formats/    bytes on disk
"""
