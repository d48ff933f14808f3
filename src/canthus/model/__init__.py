"""A model bundle: the networks, the face model, their settings and calibration, and the shipped weights."""
