"""What a command prints when it has finished."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence

from typer import Exit, echo


def print_summary(
    record: Mapping[str, object], lines: Iterable[str], as_json: bool, failures: Sequence[str] = ()
) -> None:
    """``failures`` are the inputs of a batch that were passed over, which make the exit status 1."""
    for failure in failures:
        echo(f"error: {failure}", err=True)
    echo(json.dumps(record, indent=2) if as_json else "\n".join(lines))
    if failures:
        raise Exit(1)
