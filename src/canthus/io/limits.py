"""Limits on what a file may claim to hold, checked against its header before the memory is taken."""

MOST_POINTS = 100_000_000
MOST_BYTES = 2**31


def check_points(count: int) -> None:
    if count > MOST_POINTS:
        raise ValueError(f"its {count:,} points are over the limit of {MOST_POINTS:,}; thin it, unless it is damaged")


def check_unpacked(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"it unpacks to {size:,} bytes, over the limit of {MOST_BYTES:,}")
