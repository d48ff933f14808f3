"""What hides a face, or lies beside it."""
