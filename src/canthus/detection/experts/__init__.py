"""Stage 2: the paper's two networks and their fusion, which give five landmarks."""
