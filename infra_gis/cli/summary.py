"""What a command prints when it has finished."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from typer import echo


def print_summary(record: Mapping[str, object], lines: Iterable[str], as_json: bool) -> None:
    echo(json.dumps(record, indent=2) if as_json else "\n".join(lines))
