"""Tiles and jobs in this process, and on a real scheduler with two worker processes."""

import os
import signal
import socket
import threading
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

import cluster_jobs as jobs
import dask
import numpy as np
import pyogrio.raw
import pytest
from change_scenes import bricks, disc, floor
from distributed import Client
from image_files import geotiff, photo
from pyproj import CRS
from road_scans import bowl, lattice, points_of

from infra_gis import (
    Frame,
    assess_pavement,
    detect_change,
    detect_defects,
    read_survey,
    run_project,
    write_laz,
)
from infra_gis.errors import ClusterError, UsageError
from infra_gis.io import raster_tiles
from infra_gis.jobs import change_default, cluster, defects
from infra_gis.jobs.workers import completed, mapped, use_scheduler
from infra_gis.synth.orthophotos import make_orthophoto

UTM = Frame(CRS("EPSG:25832"), origin=(500_000.0, 5_600_000.0, 120.0))

ASSET = """
[[assets]]
id = "{0}"
kind = "structure"
surveys = [{{ date = 2025-04-03, imagery = "{0}.tif" }}]
"""

IMPATIENT = {"distributed.comm.timeouts.connect": "0.5s"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One worker has one thread and the other two. They work in another folder than the tests."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        jobs.scheduler(folder) as address,
        jobs.dask_command(folder, "worker", address, "--nthreads", 1, "--memory-limit", 0),
        jobs.dask_command(folder, "worker", address, "--nthreads", 2, "--memory-limit", 0),
        Client(address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    running.wait_for_workers(2, 60)
    return running.scheduler.address


@pytest.fixture
def spread(running):
    """The test must hand the cluster several tasks."""
    before = running.run_on_scheduler(jobs.tasks_done)
    yield
    assert running.run_on_scheduler(jobs.tasks_done) >= before + 2


@contextmanager
def killing_a_worker(client):
    """As soon as one is at work."""
    pids, killed, over = client.run(os.getpid), [], threading.Event()

    def watch():
        while not killed and not over.wait(0.01):
            killed.extend([pids[worker] for worker, tasks in client.call_stack().items() if tasks][:1])
        for pid in killed:
            os.kill(pid, signal.SIGKILL)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
    assert killed


def check_same(here, there):
    """Every file that holds no time of writing is the same to the byte, and so is every finding."""
    assert [file.name for file in here.files] == [file.name for file in there.files]
    for ours, theirs in zip(here.files, there.files, strict=True):
        if ours.suffix == ".gpkg":
            assert read_survey(ours).distresses == read_survey(theirs).distresses != []
        elif ours.suffix != ".html":
            assert ours.read_bytes() == theirs.read_bytes(), ours.name
    assert not list(Path("there").rglob(".*"))


@pytest.mark.parametrize(("threads", "most"), [(1, 2), (2, 5)])
def test_few_tiles_are_drawn_ahead_in_this_process(threads, most):
    numbers = count()
    assert list(islice(mapped(str, numbers, threads=threads), 1)) == [(0, "0")]
    assert next(numbers) == most


def test_few_tiles_are_in_flight_on_a_cluster(address, tmp_path):
    numbers = count()
    with use_scheduler(address, tmp_path):
        assert list(islice(mapped(str, numbers), 2)) == [(0, "0"), (1, "1")]
    assert next(numbers) == 2 + 2 * 3


def test_change_is_the_same_on_a_cluster(address, spread, monkeypatch):
    monkeypatch.setattr(change_default, "TILE", 100_000)
    u, v, relief, tone = bricks(2, 9.0, 1.2)
    write_laz("a.laz", UTM, [(floor(*bricks(1, 9.0, 1.2)), {})])
    write_laz("b.laz", UTM, [(floor(u, v, relief - 0.02 * disc(u, v, (4.5, 0.6), 0.15), tone), {})])
    here = detect_change("a.laz", "b.laz", "here")
    check_same(here, detect_change("a.laz", "b.laz", "there", scheduler=address))


def test_pavement_is_the_same_on_a_cluster(address, spread):
    x, y = lattice(6, 1.2, 0.006)
    z = -bowl(x, y, 0.2, 0.05) - 0.01 * (np.abs(y - 0.4) < 0.006)
    write_laz("a.laz", UTM, [(points_of(x, y, z), {})])
    here = assess_pavement("a.laz", "here")
    assert {each.kind for each in here.survey.distresses} == {"crack", "pothole"}
    check_same(here, assess_pavement("a.laz", "there", scheduler=address))


def test_defects_are_the_same_when_a_worker_is_killed_midway(running, address, monkeypatch):
    monkeypatch.setattr(raster_tiles, "SIDE", 512)
    monkeypatch.setattr(defects, "LARGE", 200_000)
    image = make_orthophoto(1, (384, 1600), [2, 4]).image
    images = [geotiff(Path("a.tif"), image), photo(Path("b.png"), image[:, :200]), photo(Path("c.jpg"))]
    images[2].write_bytes(images[2].read_bytes()[:1500])
    here = detect_defects(images, "here", masks=True)
    with killing_a_worker(running):
        there = detect_defects(images, "there", masks=True, scheduler=address)
    check_same(here, there)
    assert there.failures == here.failures != []


def test_a_project_is_the_same_when_a_worker_is_killed_midway(running, address):
    for seed in range(3):
        geotiff(Path(f"{seed}.tif"), make_orthophoto(seed, (256, 640), [3]).image)
    Path("3.tif").write_text("no image")
    Path("project.toml").write_text("".join(map(ASSET.format, range(4))))
    here = run_project("project.toml", "here")
    with killing_a_worker(running):
        there = run_project("project.toml", "there", scheduler=address)
    assert (there.assets, there.failures) == (here.assets, here.failures) and len(here.failures) == 1
    ours, theirs = (pyogrio.raw.read(f"{name}/distress.gpkg", "distress_lines") for name in ("here", "there"))
    assert len(ours[2]) >= 3
    np.testing.assert_equal(theirs, ours)


def test_a_worker_opens_a_model_once_and_its_libraries_use_one_thread(address, tmp_path):
    with use_scheduler(address, tmp_path):
        assert [result for _, result in mapped(jobs.threads, range(2))] == [({1}, True)] * 2


def test_jobs_spread_their_tiles_and_run_one_to_a_worker(address, tmp_path):
    with use_scheduler(address, tmp_path):
        results = dict(completed(jobs.job, [60, 2, 3, 4, 1]))
    assert {tiles: result["sum"] for tiles, result in results.items()} == {60: 70210, 2: 1, 3: 5, 4: 14, 1: 0}
    assert len(results[60]["pids"]) == 2 and next(iter(results)) != 60
    spans = [result["span"] for result in results.values()]
    assert max(sum(start <= at < end for start, end in spans) for at, _ in spans) == 2


def test_a_job_that_kills_its_workers_fails_alone(address, tmp_path):
    with use_scheduler(address, tmp_path):
        results = dict(completed(jobs.job, [-1, 4, 3]))
    assert isinstance(results[-1], ClusterError) and "its worker died" in str(results[-1])
    assert (results[4]["sum"], results[3]["sum"]) == (14, 5)


def test_a_tiles_own_error_comes_back_as_it_is(address, tmp_path):
    with use_scheduler(address, tmp_path), pytest.raises(FileNotFoundError):
        list(mapped(Path.read_text, [Path("a"), Path("b")]))


def test_workers_with_other_code_or_without_the_files_are_refused(address, tmp_path, monkeypatch):
    with pytest.raises(ClusterError, match=r"the worker tcp://\S+ cannot read \S+gone; mount"):
        use_scheduler(address, tmp_path, [Path("gone")]).__enter__()
    monkeypatch.setattr(cluster, "software", lambda: "other")
    with pytest.raises(ClusterError, match="has another version of infra_gis"):
        use_scheduler(address, tmp_path).__enter__()
    assert not list(tmp_path.iterdir())


def test_a_scheduler_with_no_workers_is_refused_and_its_loss_is_told(tmp_path):
    with jobs.scheduler(tmp_path) as address:
        client = Client(address, set_as_default=False)
        with dask.config.set(IMPATIENT), pytest.raises(ClusterError, match="has no workers"):
            use_scheduler(address, tmp_path).__enter__()
    with dask.config.set(IMPATIENT), client, pytest.raises(ClusterError, match="scheduler was lost"):
        list(cluster.Cluster(client, tmp_path).mapped(str, range(2)))


def test_an_address_where_no_scheduler_answers_is_one_line(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.5s")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        done = cli(
            "defects", photo(tmp_path / "a.png"), "-o", "out", "--scheduler", f"tcp://127.0.0.1:{port}"
        )
    assert done.returncode == 2 and not (tmp_path / "out").exists()
    assert done.stderr.startswith(f"error: --scheduler tcp://127.0.0.1:{port}: no Dask scheduler answers")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("typed", [" ", "web://127.0.0.1:1", "tcp://127.0.0.1:port", "tls://127.0.0.1:1"])
def test_an_address_that_cannot_be_used_is_refused(tmp_path, typed):
    with pytest.raises(UsageError, match=r"give an address such as|needs certificates"):
        use_scheduler(typed, tmp_path).__enter__()
