"""The public functions, and what users may pass to them."""
