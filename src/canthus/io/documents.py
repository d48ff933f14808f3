"""The envelope of our JSON files: what kind each is, its format version, and the package that wrote it."""

import json
from pathlib import Path
from typing import Any

from canthus.system.version import __version__

FORMAT_VERSION = 1


def document_text(kind: str, fields: dict[str, Any]) -> str:
    envelope = {"format": kind, "format_version": FORMAT_VERSION, "canthus_version": __version__}
    return json.dumps(envelope | fields, indent=2, allow_nan=False) + "\n"


def read_document(path: Path, kind: str) -> dict[str, Any]:
    """A hand-written file may leave the envelope out."""
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or document.get("format", kind) != kind:
        raise ValueError(f"it is not a {kind} file")
    if document.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise ValueError(f"its format version is {document['format_version']}; upgrade canthus")
    return document
