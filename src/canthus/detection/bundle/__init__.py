"""What the three stages load: the networks, the face model, their settings, and the shipped weights."""
