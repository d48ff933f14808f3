"""CT and MRI, and the skin in them. This package needs the `volumes` extra."""
