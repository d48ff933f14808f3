"""Locate the faces of many scans into one table, resumably and in parallel."""
