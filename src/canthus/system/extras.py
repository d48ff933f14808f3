"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from canthus.errors import UsageError


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f'{purpose} needs {error.name}; install it with: pip install "canthus[{extra}]"') from error
