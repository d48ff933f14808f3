"""Register one scan to another: Procrustes on landmarks, robust ICP, and a verdict."""
