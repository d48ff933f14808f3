"""The networks, written for one cloud at a time so that the same code trains and exports."""
