"""Every error that canthus raises on purpose. Each message is one line that names the cause."""


class CanthusError(Exception):
    """The base of all our errors."""


class InputError(CanthusError):
    """A scan, head model or recipe cannot be read or used."""


class BundleError(InputError):
    """A model bundle is missing, damaged or from a newer canthus."""


class OutputError(CanthusError):
    """A result cannot be written."""


class UsageError(CanthusError, ValueError):
    """An argument or option is wrong, or needs an extra that is not installed."""


class NotTrustedError(CanthusError):
    """A registration that is not trusted was to be saved or applied, and was not forced."""


class NoFaceError(CanthusError):
    """The surface was read, but holds no face."""

    side: str | None = None
    """In a registration, "moving" or "fixed"."""

    def on_side(self, side: str) -> "NoFaceError":
        error = NoFaceError(f"{side} scan: {self}")
        error.side = side
        return error


def fault_message(subject: object, error: Exception) -> str:
    """Word an error that canthus did not raise on purpose, and so is its own fault."""
    return f"{subject}: canthus itself failed on this ({type(error).__name__}: {one_line(error)})."


def one_line(error: BaseException) -> str:
    """A library's or the system's complaint, fit to end one of our messages."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split())[:200] or type(error).__name__
