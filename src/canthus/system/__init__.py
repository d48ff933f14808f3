"""Files, optional extras, threads and worker processes. Nothing here knows about faces."""
