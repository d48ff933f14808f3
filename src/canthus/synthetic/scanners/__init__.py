"""What each kind of device makes of a head."""
