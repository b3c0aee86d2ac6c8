"""URLs and wildcards in place of paths, for every command at once. A copy lasts as long as the command."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from infra_gis.errors import InfraGisError, OutputError, UsageError
from infra_gis.io.folders import expanded
from infra_gis.io.remote import fetch, is_url, shown


def accept_urls(command: Any, arguments: Sequence[str]) -> list[str]:
    """The arguments with a stand-in for each URL, which Path would mangle and a usage error would print."""
    urls: dict[str, str] = {}
    safe = []
    for argument in arguments:
        option, sign, value = argument.partition("=") if argument.startswith("--") else ("", "", argument)
        if is_url(value):
            urls[stand_in := f"{shown(value)}#{len(urls) + 1}"] = value
            value = stand_in
        safe.append(option + sign + value)
    _wrap(command, urls)
    return safe


def _wrap(command: Any, urls: dict[str, str]) -> None:
    if hasattr(command, "commands"):
        for each in command.commands.values():
            _wrap(each, urls)
    else:
        command.callback = partial(_run, command.name, command.callback, urls)


def _scratch(stack: ExitStack, name: str, output: Path | None) -> Path:
    """In the output folder, which has room for a survey's data and which a cluster's workers share."""
    if name in ("init", "run"):
        raise UsageError(f"{name} needs a local path, not a URL; list URLs inside the project file")
    try:
        if output and not output.exists():
            output.mkdir(parents=True)
            stack.callback(_remove_if_empty, output)
        return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".fetched-", dir=output)))
    except OSError as error:
        raise OutputError(f"{output}: cannot be written ({error.strerror}); choose another folder") from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _matches(value: object) -> Sequence[object]:
    """Windows' shells leave wildcards to the program."""
    return expanded(str(value)) if isinstance(value, Path) and {"*", "?"} & set(str(value)) else [value]


def _run(name: str, callback: Callable[..., Any], urls: dict[str, str], /, **values: Any) -> Any:
    paths, copies = {Path(stand_in): url for stand_in, url in urls.items()}, dict[str, str]()
    if (output := values.get("output")) in paths:
        raise UsageError(
            f"-o {shown(paths[output])}: results cannot be written to a URL; give a local folder"
        )

    def local(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(local(each) for one in value for each in _matches(one))
        if isinstance(value, Path) and value in paths:
            copy = fetch(paths[value], scratch())
            copies[str(copy)] = shown(paths[value])
            return copy
        return urls.get(value, value) if isinstance(value, str) else value

    with ExitStack() as stack:
        scratch = cache(partial(_scratch, stack, name, output))
        try:
            return callback(**{key: local(value) for key, value in values.items()})
        except InfraGisError as error:
            message = str(error)
            for copy, url in copies.items():
                message = message.replace(copy, url)
            raise InfraGisError(message) from None
