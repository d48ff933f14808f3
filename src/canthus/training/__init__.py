"""Make a model bundle from a recipe."""
