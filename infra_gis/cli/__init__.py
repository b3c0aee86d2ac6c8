"""The command line: arguments in, one job called, a summary out.

Commands import their job when they run, so that ``--help`` loads no numerical library.
"""

from __future__ import annotations

import _thread
import gc
import io
import os
import signal
import sys
import threading
from functools import partial

import typer

from infra_gis.cli import (  # noqa: F401 (they add their commands)
    learning,
    learning_defects,
    learning_drives,
    learning_field,
    learning_roads,
)
from infra_gis.cli.attach import as_built, attach
from infra_gis.cli.bridge import bridge
from infra_gis.cli.change import change
from infra_gis.cli.defects import defects
from infra_gis.cli.info import info
from infra_gis.cli.pavement import pavement
from infra_gis.cli.pci import pci
from infra_gis.cli.project import init, run
from infra_gis.cli.reconstruct import reconstruct
from infra_gis.cli.sections import sections
from infra_gis.cli.urls import accept_urls
from infra_gis.errors import InfraGisError

YOUNG_OBJECTS = 50_000
"""Between two searches for garbage. At Python's 700, these take a quarter of the time of the imports."""

BLAS_WAIT = "18"
"""Idle BLAS threads spin for two to this power of clock cycles. At the usual 28, each of the three copies in
NumPy, SciPy and OpenCV holds every core for a tenth of a second, as it loads and after each call."""

app = typer.Typer(
    help="Turn bridge drawings into IFC models, and photos and laser scans into distress layers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
app.command()(init)
app.command()(change)
app.command()(defects)
app.command()(info)
app.command()(pavement)
app.command()(pci)
app.command()(reconstruct)
app.command()(sections)
app.command()(bridge)
app.command()(attach)
app.command()(as_built)
app.add_typer(learning.synth, name="synth")
app.add_typer(learning.train, name="train")
app.add_typer(learning.evaluate, name="evaluate")


def _run() -> int | str | None:
    """The exit status, or the message of an error."""
    try:
        command = typer.main.get_command(app)
        return command(accept_urls(command, sys.argv[1:]), prog_name="infra-gis", standalone_mode=False)
    except InfraGisError as error:
        return f"error: {' '.join(str(error).splitlines())}"
    except MemoryError:
        return "error: there is too little memory; close other programs, or split the input"
    except RuntimeError as error:
        if "no locator available" not in str(error):  # numba's words
            raise
        return "error: there is no folder to keep compiled code in; set NUMBA_CACHE_DIR to one you can write"
    except typer.TyperException as error:
        message = error.format_message()
        return message if message.startswith("Usage:") else f"error: {message} See --help."


def _stop_again(number: int, lost: sys.UnraisableHookArgs) -> None:
    """Python drops what is raised in a finaliser or in a call from C, as while numba loads."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main, [number]).start()


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:  # Never so on Windows.
        # GDAL and libE57 are given names in UTF-8, whatever the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the code page lacks must not fail a job.
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(YOUNG_OBJECTS)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", BLAS_WAIT)
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        sys.unraisablehook = partial(_stop_again, number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        ending = _run()
    finally:
        if stops:  # A library may have turned the interruption into an error of its own.
            print("error: stopped on request; no file is left half written", file=sys.stderr)
            sys.exit(128 + stops[0])
    gc.freeze()  # Spares the search of every module for garbage as the process ends.
    if isinstance(ending, str):
        print(ending, file=sys.stderr)
    sys.exit(2 if isinstance(ending, str) else ending)
