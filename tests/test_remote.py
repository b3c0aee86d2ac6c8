"""Inputs at URLs, from a web server on loopback and from archives."""

import json
import os
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from image_files import UTM, colour_model, geotiff, photo
from project_cases import HEAD

from infra_gis import fetch, read_survey, run_project
from infra_gis.errors import InputError
from infra_gis.io.remote import stamp

SIGNED = "?sig=a%2Fb//hush%3D"
WORLD = "0.002\n0\n0\n-0.002\n500000\n5500000\n"


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder to whoever has the signature. Some names stand for a server's faults."""

    def send_head(self):
        if not self.path.endswith(SIGNED):
            return self.send_error(403)
        if "busy.pgw" in self.path:
            return self.send_error(503)
        return super().send_head()

    def copyfile(self, source, target):
        self.server.sent.append(self.path.partition("?")[0])
        target.write(source.read(100 if "cut" in self.path else -1))

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.sent, server.plain = folder, [], f"http://127.0.0.1:{server.server_port}"
        server.url = lambda name: f"http://me:hush@127.0.0.1:{server.server_port}/{name}{SIGNED}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_signed_url_gives_the_local_result_and_leaves_no_trace(web, tmp_path, cli):
    image = photo(web.folder / "süd deck.png")
    image.with_suffix(".pgw").write_text(WORLD)
    image.with_suffix(".prj").write_text(UTM.to_wkt())
    model = colour_model(web.folder / "m.onnx")
    there = cli("defects", web.url(image.name), f"--model=/vsicurl/{web.url('m.onnx')}", "-o", "a", "--json")
    here = cli("defects", image, "--model", model, "-o", "b", "--json")
    assert there.returncode == 0, there.stderr
    assert json.loads(there.stdout)["distresses"] == json.loads(here.stdout)["distresses"] != []
    assert read_survey(tmp_path / "a/distress.gpkg").frame.crs == UTM
    assert names(tmp_path / "a") == names(tmp_path / "b")
    written = b"".join(path.read_bytes() for path in (tmp_path / "a").rglob("*.*"))
    assert b"hush" not in written and "hush" not in there.stdout + there.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "a.laz"], "{}/a.laz: "),
        (["pci", "none.csv", "-oout"], "{}/none.csv: cannot be fetched (HTTP 404)"),
        (["info", "a.laz", "b.laz"], "{}/b.laz"),
        (["pci", "a.laz", "-o", "b.laz"], "cannot be written to a URL"),
    ],
)
def test_a_commands_error_names_the_url_without_its_secrets(web, tmp_path, cli, arguments, message):
    (web.folder / "a.laz").write_text("no scan")
    done = cli(*(web.url(word) if "." in word else word for word in arguments))
    assert done.returncode == 2 and message.format(web.plain) in done.stderr and "hush" not in done.stderr
    assert names(tmp_path) == ["served"]


def test_a_project_fetches_a_url_once_and_keeps_no_secret(web, tmp_path):
    geotiff(web.folder / "a.tif")
    survey = f'date = 2025-04-03\nimagery = "{web.url("a.tif")}"\nphoto_model = "m.onnx"'
    colour_model(tmp_path / "m.onnx")
    (tmp_path / "project.toml").write_text(
        f'[[assets]]\nid = "A"\nkind = "structure"\n[[assets.surveys]]\n{survey}'
    )
    first, second = run_project(tmp_path), run_project(tmp_path)
    assert first.assets[0]["distresses"] == 2 and not second.ran and web.sent == ["/a.tif"]
    assert not [
        path for path in tmp_path.glob("results/**/*") if path.is_file() and b"hush" in path.read_bytes()
    ]


def test_a_project_keeps_no_copy_of_a_url_that_it_no_longer_lists(web, tmp_path):
    for name in ("a.csv", "b.csv"):
        (web.folder / name).write_text(f"{HEAD}a,1,230,m2,1,M,5,m2\n")
        survey = f'[[assets.surveys]]\ndate = 2025-04-03\ntables = "{web.url(name)}"'
        (tmp_path / "project.toml").write_text(f'[[assets]]\nid = "A"\nkind = "road"\n{survey}')
        run_project(tmp_path)
    assert [path.name for path in tmp_path.glob("results/assets/A/.inputs/**/*.csv")] == ["b.csv"]


def test_a_copy_is_fetched_again_only_when_the_file_or_a_sidecar_changed(web, tmp_path):
    world, url = photo(web.folder / "a.png").with_suffix(".pgw"), web.url("a.png")
    bare = stamp(url)
    world.write_text(WORLD)
    placed = stamp(url)
    assert bare != placed == stamp(url) and not web.sent
    copy = fetch(url, tmp_path / "copies")
    assert fetch(url, tmp_path / "copies") == copy and web.sent == ["/a.png", "/a.pgw"]
    world.write_text(WORLD.replace("2", "3"))
    os.utime(world, (1e9, 1e9))
    assert fetch(url, tmp_path / "copies").with_suffix(".pgw").read_text() == world.read_text()
    world.unlink()
    assert names(fetch(url, tmp_path / "copies").parent) == ["a.png"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("busy.png", "HTTP 503"),
        ("cut.png", "cannot be fetched"),
        ("", "cannot be listed"),
        ("in", "web page"),
    ],
)
def test_what_cannot_be_fetched_whole_is_an_error(web, tmp_path, name, cause):
    for served in ("busy.png", "cut.png", "in/a.png"):
        photo(web.folder / served)
    with pytest.raises(InputError, match=cause) as caught:
        fetch(web.url(name), tmp_path / "copies")
    assert "hush" not in str(caught.value) and not list(tmp_path.glob("copies/**/*.*"))


@pytest.mark.parametrize(
    ("member", "name", "files"),
    [
        ("/roads/a.shp", "a.shp", {"a.shp", "a.dbf"}),
        ("/roads", "roads", {"a.shp", "a.dbf", "b.laz"}),
        ("/roads/*.laz", "roads", {"b.laz"}),
    ],
)
def test_a_store_that_can_be_listed_gives_files_folders_and_wildcards(tmp_path, member, name, files):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for each in ("roads/a.shp", "roads/a.dbf", "roads/b.laz", "other.laz"):
            archive.writestr(each, each)
    copy = fetch(f"/vsizip/{tmp_path}/all.zip{member}", tmp_path / "copies")
    beside = (copy if copy.is_dir() else copy.parent).iterdir()
    assert copy.name == name and {path.read_text() for path in beside} == {f"roads/{each}" for each in files}
