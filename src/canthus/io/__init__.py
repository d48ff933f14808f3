"""Files in and out. A reader raises `ValueError` with the cause, and `reading` adds the name of the file."""
