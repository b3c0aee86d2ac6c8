"""Commands in forked children under limits, so that a thousand of them share one round of imports."""

import gc
import os
import pkgutil
import resource
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

MEMORY = 2 << 30
"""Bytes of address space that a child may add."""


class Ending(NamedTuple):
    """``lines`` are those on stderr other than progress. ``megabytes`` is the growth of resident memory."""

    status: int
    lines: list[str]
    seconds: float
    megabytes: float


def preload(*more):
    """The parent only imports: a thread pool that it started would be dead in its children."""
    for package in ("io", "jobs", "cli"):
        for module in pkgutil.iter_modules(import_module(f"infra_gis.{package}").__path__):
            if not module.name.startswith(("train", "cluster")):
                with suppress(ImportError):
                    import_module(f"infra_gis.{package}.{module.name}")
    for name in more:
        import_module(name)
    gc.freeze()  # or each child would copy every object as it collects


def command(*arguments):
    from infra_gis.cli import main

    sys.argv = ["infra-gis", *map(str, arguments)]
    main()


def _child(work, folder, errors, seconds, memory, file_size):
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(errors, 2)
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + memory,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if file_size is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size,) * 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(20 * seconds)
    if (scratch := Path("tmp").absolute()).is_dir():
        tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    try:
        work()
    except SystemExit as end:
        return end.code or 0
    except BaseException:  # noqa: BLE001 (as the interpreter would)
        traceback.print_exc()
        return 1
    return 0


def forked(work, folder, *, seconds=10, memory=MEMORY, file_size=None):
    """Run ``work`` in ``folder``, within so many seconds of CPU time, and bytes of memory and of any file."""
    read, write = os.pipe()
    sys.stdout.flush()
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    if not (child := os.fork()):
        status = 1
        try:
            status = _child(work, folder, write, seconds, memory, file_size)
            sys.stderr.flush()
        finally:
            os._exit(status)
    os.close(write)
    with os.fdopen(read, errors="replace") as errors:
        lines = [line for line in errors.read().splitlines() if not _is_progress(line)]
    _, status, used = os.wait4(child, 0)
    grown = max(used.ru_maxrss * 1024 - before, 0) / 1e6
    return Ending(os.waitstatus_to_exitcode(status), lines, used.ru_utime + used.ru_stime, grown)


def _is_progress(line):
    counts = (word.split("/") for word in line.split())
    return not line.startswith("error") and any(len(two) == 2 and "".join(two).isdecimal() for two in counts)


def signal_after(seconds, number):
    """Send this process a signal once it has used so much CPU time, which no load on the machine changes."""
    signal.signal(signal.SIGPROF, lambda *_: os.kill(os.getpid(), number))
    signal.setitimer(signal.ITIMER_PROF, seconds)
