"""Transforms, sampling and surfaces. Nothing here knows about faces."""
