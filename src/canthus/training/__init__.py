"""Make a model bundle from a recipe. This is the only package that imports PyTorch."""
