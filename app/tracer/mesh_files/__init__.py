"""Reads glTF, GLB, OBJ and PLY files into the classes of contents.py. Start at reader.py.

trimesh decodes the geometry. Nodes, materials, lights and cameras are read here, since it drops or rounds them.
"""
