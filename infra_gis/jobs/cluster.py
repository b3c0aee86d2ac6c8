"""Handing tiles and jobs to a Dask cluster, which runs them, and runs them again when a worker dies."""

from __future__ import annotations

import logging
import pickle
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, Security
from distributed.comm import get_address_host_port

from infra_gis.errors import ClusterError, OutputError, UsageError
from infra_gis.io.stamps import software
from infra_gis.jobs.cluster_tasks import run_task
from infra_gis.jobs.workers import in_order

T = TypeVar("T")
R = TypeVar("R")

MOST_AHEAD = 32
"""Tiles of one map in flight. Its reader holds them in memory, and could hardly feed more."""

LOOK_SECONDS = 0.5
"""How often a wait checks that the cluster still has its workers."""

KILLED = "its worker died each time that it ran; give the workers more memory, or run it without --scheduler"


class _Lost(Exception):
    """A job's worker has gone."""


class _Pickler(pickle.Pickler):
    """Paths become absolute, since a worker has a working folder of its own."""

    def reducer_override(self, value: object) -> Any:
        return (Path, (str(value.absolute()),)) if isinstance(value, Path) else NotImplemented


def _patience() -> float:
    """Seconds to wait for the scheduler or for a first worker: Dask's own setting."""
    return parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))


@dataclass(frozen=True)
class Cluster:
    """Functions and items travel through the shared ``folder``, which outlives any worker."""

    client: Client
    folder: Path

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        lost = ClusterError("the Dask scheduler was lost; start it again and rerun")
        if self.client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error

    def threads(self) -> dict[str, int]:
        """Of each worker. If there is none, it waits a while for one to start or restart."""
        with self._in_touch():
            while not (threads := self.client.nthreads()):
                try:
                    self.client.wait_for_workers(1, _patience())
                except TimeoutError:
                    raise ClusterError(
                        f"{self.client.scheduler.address}: has no workers; start one with `dask worker`"
                    ) from None
        return threads

    def _store(self, value: object) -> Path:
        path = self.folder / uuid.uuid4().hex
        try:
            with path.open("wb") as file:
                _Pickler(file, 5).dump(value)
        except OSError as error:
            raise OutputError(
                f"{self.folder.parent}: cannot be written ({error.strerror}); make room there"
            ) from error
        return path

    def _submit(self, function: Path, item: object, worker: str | None = None) -> Future:
        """A tile, or a job for ``worker``. Dask learns how long tasks take by the first word of their key."""
        path = self._store(item)
        job = {"workers": [worker], "priority": 1} if worker else {}
        key = f"{'job' if worker else 'tile'}-{path.name}"
        with self._in_touch():
            return self.client.submit(
                run_task, software(), str(function), str(path), bool(worker), key=key, **job
            )

    def _result(self, future: Future, worker: str | None = None) -> Any:
        transfer = 2 * LOOK_SECONDS
        while True:
            with self._in_touch(), suppress(TimeoutError):
                if (error := future.exception(LOOK_SECONDS)) is None:
                    transfer *= 2  # A transfer that is cut off starts again, so each gets longer.
                    result = future.result(transfer)
                break
            alive = self.threads()
            if worker and worker not in alive:
                raise _Lost
        (self.folder / str(future.key).partition("-")[2]).unlink()
        if error:
            raise error
        return result

    def _ahead(self) -> int:
        """Workers may come and go during a map."""
        return min(2 * sum(self.threads().values()), MOST_AHEAD)

    def mapped(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
        stored = self._store(function)
        try:
            yield from in_order(
                lambda item: partial(self._result, self._submit(stored, item)), items, self._ahead
            )
        except KilledWorker:
            raise ClusterError(f"a tile failed: {KILLED}") from None
        stored.unlink()

    def completed(
        self, function: Callable[[T], R], items: Sequence[T]
    ) -> Iterator[tuple[T, R | ClusterError]]:
        """A job whose worker died runs again, and at last alone, since another's tile may be to blame."""
        stored = self._store(function)
        for _ in range(2):
            items = yield from self._round(stored, items)
        for item in items:
            if (yield from self._round(stored, [item])):
                yield item, ClusterError(KILLED)

    def _round(self, function: Path, items: Sequence[T]) -> Generator[tuple[T, Any], None, list[T]]:
        """Returns the jobs whose worker died. A job holds no thread, so Dask would start all at once."""
        left, running, ended, lost = deque(items), dict[Future, tuple[T, str]](), SimpleQueue[Future](), []
        while left or running:
            workers = self.threads()
            for worker in sorted(workers.keys() - {worker for _, worker in running.values()})[: len(left)]:
                future = self._submit(function, left[0], worker)
                running[future] = left.popleft(), worker
                future.add_done_callback(ended.put)
            orphans = [future for future, (_, worker) in running.items() if worker not in workers]
            try:
                future = orphans[0] if orphans else ended.get(timeout=LOOK_SECONDS)
            except Empty:
                continue
            if future not in running:
                continue
            item, worker = running.pop(future)
            try:
                result = self._result(future, worker)
            except (_Lost, KilledWorker):
                lost.append(item)
                continue
            finally:
                future.release()
            yield item, result
        return lost

    def check(self, reads: Iterable[Path]) -> None:
        """Refuse a cluster on which any task would fail, or give another result."""

        def ask(expected: str, paths: list[str]) -> str | None:  # It is sent whole, and needs no import.
            try:
                from infra_gis.jobs.cluster_tasks import fault
            except ImportError:
                return "lacks this version of infra_gis; install it there, and restart the cluster"
            return fault(expected, paths)

        self.threads()
        paths = [str(path.absolute()) for path in (self.folder.parent, self.folder, *reads)]
        with self._in_touch():
            answers = self.client.run(ask, software(), paths, on_error="ignore")
            faults = {f"the worker {worker}": answer for worker, answer in answers.items()}
            faults["the scheduler"] = self.client.run_on_scheduler(ask, software(), [])
        for who, found in faults.items():
            if found:
                raise ClusterError(f"{who} {found}")


def _connect(address: str) -> Client:
    """The address is checked first, since a Client that fails over it holds up the exit for a minute."""
    try:
        host, _ = get_address_host_port(address)
    except (ValueError, NotImplementedError):
        host = ""
    if not host:
        raise UsageError(f"--scheduler {address}: give an address such as tcp://10.0.0.5:8786")
    try:
        if address.startswith("tls:") and not Security().get_connection_args("client")["ssl_context"]:
            raise UsageError(f"--scheduler {address}: needs certificates; see docs/cluster.md")
        return Client(address, timeout=_patience(), set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise ClusterError(
            f"--scheduler {address}: no Dask scheduler answers; check the address and any certificates"
        ) from error


@contextmanager
def connected(address: str, folder: Path, reads: Iterable[Path]) -> Iterator[Cluster]:
    with ExitStack() as stack:
        log = logging.getLogger("distributed.client")  # It prints tracebacks for what is told here in a line.
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        shared = tempfile.TemporaryDirectory(prefix=".cluster-", dir=folder, ignore_cleanup_errors=True)
        path = Path(stack.enter_context(shared)).absolute()
        cluster = Cluster(stack.enter_context(closing(_connect(address.strip()))), path)
        cluster.check(reads)
        yield cluster
