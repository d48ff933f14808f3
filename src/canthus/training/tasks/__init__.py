"""What each network is shown in a step, and how it is scored."""
