"""What the running command was given, for its reports to state."""

from __future__ import annotations

import shlex
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from canthus.report.provenance import Provenance

running_context: ContextVar[Any] = ContextVar("running_context")
"""Typer's, of the command that is running."""


def provenance(weights_sha256: str = "") -> Provenance:
    from canthus.report.provenance import Provenance

    context, inputs, options = running_context.get(), [], []
    for parameter in context.command.params:
        if (
            parameter.name in ("output", "verbose")
            or context.get_parameter_source(parameter.name).name != "COMMANDLINE"
        ):
            continue
        given = context.params[parameter.name]
        values = list(map(str, given if isinstance(given, list | tuple) else [given]))
        if parameter.param_type_name == "argument":
            inputs += values
        elif parameter.is_flag:
            options.append(parameter.opts[0])
        else:
            options += [shlex.join([parameter.opts[0], value]) for value in values]
    return Provenance(context.info_name, inputs, options, weights_sha256)
