"""Saving: the one table from each kind of result and each ending of a file name to its writer."""
