"""Running ``infra-gis`` as a process of its own, with progress and cancel."""

from __future__ import annotations

import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingException, QgsProcessingFeedback

NAME, SETTING = "infra-gis", "INFRA_GIS_PROGRAM"

OF_QGIS = re.compile(r"PYTHON|PROJ_|GDAL_(?!HTTP_)|GEOTIFF_CSV|QT_|DYLD_")
"""The start of the variables that point at QGIS's own libraries, which are not the program's."""

ERROR, PROGRESS = "error: ", re.compile(r".+ (\d+)/([1-9]\d*)( .*)?")

POLL_SECONDS, TIDY_SECONDS = 0.1, 10.0
"""Between looks at the cancel button, and for a cancelled program to remove its scratch files."""

SOME_FAILED = 1
"""The exit status of a batch whose other inputs were written."""


def find_program() -> str:
    chosen = os.path.expanduser(str(ProcessingConfig.getSetting(SETTING) or "").strip(' "'))  # noqa: PTH111
    if found := shutil.which(chosen or NAME):
        return found
    cause = f"{chosen}: is no program" if chosen else f"{NAME} is not on QGIS's PATH"
    raise QgsProcessingException(
        f"{cause}; install it with pip, and name it in Settings > Options > Processing > Providers > {NAME}"
    )


def _start(arguments: Sequence[str]) -> subprocess.Popen[str]:
    kept = {name: value for name, value in os.environ.items() if not OF_QGIS.match(name)}
    try:
        return subprocess.Popen(
            arguments,
            env=kept | {"PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise QgsProcessingException(
            f"{arguments[0]}: does not start ({error.strerror}); install it again"
        ) from error


def _stop(process: subprocess.Popen[str]) -> None:
    """The program tidies up on SIGTERM. SIGINT would be ignored where QGIS was started in the background."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(TIDY_SECONDS)
    process.kill()
    process.wait()


def run_program(arguments: Sequence[str], feedback: QgsProcessingFeedback) -> bool:
    """Whether it wrote its results, and was not cancelled. Its error line is raised."""
    process, lines = _start(arguments), queue.SimpleQueue[tuple[IO[str], str]]()

    def read(stream: IO[str]) -> None:
        with stream:
            for line in stream:
                lines.put((stream, line.rstrip()))

    readers = [
        threading.Thread(target=read, args=[one], daemon=True) for one in (process.stdout, process.stderr)
    ]
    for reader in readers:
        reader.start()
    remarks = []
    while process.poll() is None or any(reader.is_alive() for reader in readers) or not lines.empty():
        if feedback.isCanceled():
            _stop(process)
            return False
        with suppress(queue.Empty):
            stream, line = lines.get(timeout=POLL_SECONDS)
            if stream is process.stdout:
                feedback.pushInfo(line)
            elif not line.startswith(ERROR) and (step := PROGRESS.fullmatch(line)):
                feedback.setProgressText(line)
                feedback.setProgress(100 * int(step[1]) / int(step[2]))
            elif line:
                (feedback.reportError if line.startswith(ERROR) else feedback.pushConsoleInfo)(line)
                remarks.append(line)
    crashed = any(line.startswith("Traceback") for line in remarks)
    if process.returncode == SOME_FAILED and not crashed:
        feedback.reportError(
            "Some inputs failed, and the others were written. The log and the report name them."
        )
    elif process.returncode:
        said = remarks and (crashed or remarks[-1].startswith(ERROR))
        ended = f"{Path(arguments[0]).name} stopped with status {process.returncode}; see the log"
        raise QgsProcessingException(remarks[-1].removeprefix(ERROR) if said else ended)
    return True
