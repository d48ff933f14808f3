"""Hand corrections, which belong to a scan's content and are kept in one folder of the user's study."""
