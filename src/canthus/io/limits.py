"""Limits on what a file may claim to hold, or expand to, checked before the memory is taken."""

MOST_POINTS = 100_000_000
MOST_BYTES = 2**31
MOST_NESTING = 100
MOST_NODES = 20_000
MOST_COPIES = 5_000_000


def check_points(count: int) -> None:
    if count > MOST_POINTS:
        raise ValueError(f"its {count:,} points are over the limit of {MOST_POINTS:,}; thin it, unless it is damaged")


def check_unpacked(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"it unpacks to {size:,} bytes, over the limit of {MOST_BYTES:,}")


def check_nesting(depth: int) -> None:
    if depth > MOST_NESTING:
        raise ValueError(f"its scene is nested over the limit of {MOST_NESTING} levels")


def check_nodes(count: int) -> None:
    """A few references that each double the last can stand for billions."""
    if count > MOST_NODES:
        raise ValueError(f"its scene expands to over the limit of {MOST_NODES:,} nodes; export the scan alone")


def check_copies(count: int) -> None:
    """Check the count of the points and triangles that a scene repeats by reference."""
    if count > MOST_COPIES:
        raise ValueError(f"its scene repeats over the limit of {MOST_COPIES:,} points and triangles; export one copy")
