"""From a surface to landmarks: the finder, the two experts, their fusion and the face model."""
