"""The points that an EEG or MEG laboratory digitises on a head."""
