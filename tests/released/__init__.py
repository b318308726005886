"""What releases promise.

surface.json holds the names that the docs of commit b8930d8 show, and moves on with each release. The other files are
what a release stored, or read from a stored file. They are never regenerated.
"""
