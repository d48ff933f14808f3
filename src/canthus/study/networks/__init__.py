"""The study's networks: the two experts, their rivals and the ablations."""
