"""Train a new bundle: its networks, face model, calibration and manifest."""
