"""Labelled faces behind one interface: generated, FaceScape, or a folder of scans. Also the corruptions."""
