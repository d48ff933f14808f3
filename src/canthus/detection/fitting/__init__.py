"""Stage 3: fit the statistical face model, which gives every landmark and its uncertainty."""
