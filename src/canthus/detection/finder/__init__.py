"""Stage 1: find where faces are in a cloud, and which way they look."""
