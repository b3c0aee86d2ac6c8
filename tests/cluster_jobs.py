"""A real Dask cluster on loopback, and tasks that its workers can import."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from infra_gis.jobs.workers import mapped

PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_command(folder, *arguments):
    settings = {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    tests = Path(__file__).parent
    environment = os.environ | settings | {"PYTHONPATH": f"{tests}{os.pathsep}{tests.parent}"}
    command = [sys.executable, "-m", "dask", *map(str, arguments), *PRIVATE]
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def scheduler(folder):
    file = folder / "scheduler.json"
    with dask_command(folder, "scheduler", "--port", 0, "--scheduler-file", file):
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"]


def tasks_done(dask_scheduler):
    return dask_scheduler.n_tasks


def tile(number):
    time.sleep(0.03)
    return number * number, os.getpid()


def job(tiles):
    """When it ran and where, and what its tiles gave. A negative count of tiles kills the worker."""
    if tiles < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    start, results = time.time(), [result for _, result in mapped(tile, range(tiles))]
    where = {pid for _, pid in results}
    return {"sum": sum(square for square, _ in results), "pids": where, "span": (start, time.time())}


def threads(_):
    import cv2
    import numba
    from threadpoolctl import threadpool_info

    from infra_gis.inference.photos import DEFECT_WEIGHTS
    from infra_gis.inference.segmenter import open_session

    session = open_session(DEFECT_WEIGHTS)
    counts = [
        session.get_session_options().intra_op_num_threads,
        cv2.getNumThreads(),
        numba.get_num_threads(),
    ]
    return {*counts, *(pool["num_threads"] for pool in threadpool_info())}, session is open_session(
        DEFECT_WEIGHTS
    )
