"""The study of the paper: `training` makes its networks, and this package scores their exports."""
