"""What releases promise. The files beside this one were written by commit 887891b, and are never regenerated."""
