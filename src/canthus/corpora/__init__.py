"""Labelled scans that users hold: a copy of FaceScape, or any folder of scans with landmark files."""
