"""The head generator: people, what covers them, and what scanners make of them. Lengths are millimetres."""
