"""Where tiles and assets are worked on: in this process, or on a Dask cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from infra_gis.errors import ClusterError
from infra_gis.extras import require_extra

if TYPE_CHECKING:
    from infra_gis.jobs.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")

CLUSTER: ContextVar[Cluster | None] = ContextVar("cluster", default=None)

ON_WORKER: ContextVar[bool] = ContextVar("on_worker", default=False)
"""There the cores belong to Dask's threads, so a task starts no pool of its own."""


@contextmanager
def use_scheduler(address: str | None, folder: Path, reads: Iterable[Path] = ()) -> Iterator[None]:
    """Within the block, ``mapped`` and ``completed`` use this Dask scheduler. None changes nothing.

    Every worker must see the existing ``folder``, and the files in ``reads``, under the same paths.
    """
    if address is None:
        yield
        return
    require_extra("dask", "distributed", "threadpoolctl")
    from infra_gis.jobs.cluster import connected

    with connected(address, folder, reads) as cluster:
        token = CLUSTER.set(cluster)
        try:
            yield
        finally:
            CLUSTER.reset(token)


def in_order(
    start: Callable[[T], Callable[[], R]], items: Iterable[T], ahead: Callable[[], int]
) -> Iterator[tuple[T, R]]:
    """``start`` begins an item and returns what waits for it. So many are begun ``ahead`` of the one due."""
    waiting: deque[tuple[T, Callable[[], R]]] = deque()
    begun = ((item, start(item)) for item in items)
    while True:
        waiting.extend(islice(begun, max(ahead() + 1 - len(waiting), 0)))
        if not waiting:
            return
        yield waiting[0][0], waiting.popleft()[1]()


def mapped(
    function: Callable[[T], R], items: Iterable[T], *, threads: int = 1, ahead: int | None = None
) -> Iterator[tuple[T, R]]:
    """Each tile with its result, in order. Items are drawn only as results are used.

    For a cluster, all must pickle, and ``function`` must be safe to run twice and in several threads.

    Parameters
    ----------
    threads, ahead
        In this process: items in work, and items begun beyond the one that is due (twice the threads).

    Examples
    --------
    >>> list(mapped(abs, [-1, -2], threads=2))
    [(-1, 1), (-2, 2)]
    """
    rest = iter(items)
    first = deque(islice(rest, 2))
    several = len(first) > 1
    items = chain((first.popleft() for _ in range(len(first))), rest)
    if several and (cluster := CLUSTER.get()):
        yield from cluster.mapped(function, items)
    elif several and threads > 1 and not ON_WORKER.get():
        with ThreadPoolExecutor(threads) as pool:
            most = ahead or 2 * threads
            yield from in_order(lambda item: pool.submit(function, item).result, items, lambda: most)
    else:
        yield from ((item, function(item)) for item in items)


def completed(function: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[T, R | ClusterError]]:
    """Each asset's job with its result, as they finish. A job may call ``mapped``, but not this.

    A process runs one job at a time. A job that keeps killing its worker gives a ClusterError as its result.
    Whatever ``function`` raises is raised here.
    """
    if cluster := CLUSTER.get():
        return cluster.completed(function, items)
    return ((item, function(item)) for item in items)
