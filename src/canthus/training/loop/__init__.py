"""The one training loop, with its budget, optimiser and processes."""
