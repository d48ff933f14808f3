"""Co-registration of an EEG or MEG recording to an MRI. "MRI" coordinates are FreeSurfer's surface RAS."""
