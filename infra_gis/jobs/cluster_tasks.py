"""What runs on a Dask worker. A task names two pickles in the shared folder: a function and its item."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from distributed import get_client, get_worker, secede

from infra_gis.errors import ClusterError
from infra_gis.io.stamps import software
from infra_gis.jobs.workers import CLUSTER, ON_WORKER

_TURN = threading.Lock()
"""Held by the job that runs, since pdfium, IfcOpenShell and GDAL's settings serve one thread at a time."""


def fault(expected: str, paths: list[str]) -> str | None:
    """Why this process cannot work for the one that asks, with the remedy."""
    if software() != expected:
        return "has another version of infra_gis; install the same one everywhere, and restart the cluster"
    if hidden := [path for path in paths if not os.access(path, os.R_OK)]:
        return f"cannot read {hidden[0]}; mount that folder at the same path, and run as the same user"
    return None


@cache
def _use_one_thread() -> None:
    """Dask's threads fill the cores, so the libraries start none of their own."""
    os.environ.update(dict.fromkeys(("NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"), "1"))
    import cv2
    import scipy.linalg  # noqa: F401 (it loads a BLAS of its own)
    from threadpoolctl import threadpool_limits

    from infra_gis.inference.segmenter import keep_sessions

    cv2.setNumThreads(1)
    threadpool_limits(1)
    keep_sessions()


def _load(path: str) -> Any:
    return pickle.loads(Path(path).read_bytes())


_function: Callable[[str], Callable] = lru_cache(4)(_load)


def _call(expected: str, function: str, item: str, as_job: bool) -> Any:
    if found := fault(expected, [item]):
        raise ClusterError(f"the worker {get_worker().address} {found}")
    _use_one_thread()
    ON_WORKER.set(True)
    if not as_job:
        return _function(function)(_load(item))
    from infra_gis.jobs.cluster import Cluster

    CLUSTER.set(Cluster(get_client(), Path(item).parent))
    secede()  # The job gives up its thread, so that the tiles that it waits for can always run.
    with _TURN:
        return _function(function)(_load(item))


def run_task(expected: str, function: str, item: str, as_job: bool) -> Any:
    return copy_context().run(_call, expected, function, item, as_job)
