"""The study's ten networks: the two experts, their rivals and the ablations."""
