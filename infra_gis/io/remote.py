"""Inputs at a URL. They are copied to disk with their sidecar files, so readers see only local paths."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from infra_gis.errors import InfraGisError, InputError, MissingExtraError
from infra_gis.extras import install_command
from infra_gis.io.whole_file import whole_file

SILENCE = 60
"""Seconds without a byte after which a web server counts as gone. A download itself may take any time."""

ABSENT = (400, 401, 403, 404, 410)
"""What servers answer for a sidecar that is not there. Object stores refuse rather than tell."""

_RASTERS = (".tif", ".tiff", ".jpg", ".jpeg", ".jfif", ".png", ".jp2", ".webp", ".bmp")
_SIDECARS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".onnx": (".context.onnx",)}
_SIDECARS |= dict.fromkeys((".mp4", ".mov"), (".srt", ".SRT"))
_VERSIONS = ("ETag", "etag", "Last-Modified", "LastModified", "mtime", "created", "CRC")
_VSI = {"curl": "", "s3": "s3://", "gs": "gs://", "az": "az://"}


class _File(NamedTuple):
    """Its address in its file system, its place in the copy, and what the server says of it."""

    address: str
    place: Path
    facts: dict[str, Any]


def is_url(text: object) -> bool:
    """
    >>> is_url("s3://bucket/a.laz"), is_url("/vsizip/a.zip/b.tif"), is_url("C://scans/a.laz")
    (True, True, False)
    """
    return isinstance(text, str) and bool(re.match(r"(?i)[a-z][a-z0-9]+://|/vsi[a-z0-9_]+[/?]", text))


def shown(url: str) -> str:
    """Without the password and the query, which may be a signature. Nothing else goes into any message.

    >>> shown("https://me:p/w@host:8443/a@2x.tif?sig=1"), shown("https://host:8443/a@2x.tif")
    ('https://host:8443/a@2x.tif', 'https://host:8443/a@2x.tif')
    """
    return re.split("[?#]", re.sub(r"(?<=://)(?:[^/?]*|[^/:?]*:(?!\d+/)[^@]*)@", "", url))[0]


def _for_fsspec(url: str) -> str:
    """
    >>> _for_fsspec("/vsizip//vsis3/bucket/a.zip/in/b.tif")
    'zip://in/b.tif::s3://bucket/a.zip'
    """
    if archive := re.fullmatch(r"(?i)/vsi(zip|tar)/(.+?\.\1)(?:/(.*))?", url):
        inner = archive[2].strip("{}")
        return (
            f"{archive[1]}://{archive[3] or ''}::{_for_fsspec(f'/{inner}' if inner[:3] == 'vsi' else inner)}"
        )
    if vsi := re.fullmatch(r"/vsi(curl|s3|gs|az)(?:_streaming)?/(.+)", url):
        return _VSI[vsi[1]] + vsi[2]
    if url.startswith("/vsi"):
        raise InputError(f"{shown(url)}: is a kind of GDAL path that cannot be read; give its URL or a copy")
    return url


def _file_system(url: str) -> tuple[Any, str]:
    try:
        import aiohttp
        import fsspec
    except ImportError:
        raise MissingExtraError(f"fsspec[http] is not installed; run {install_command('urls')}") from None
    *outer, last = re.split(r"::(?=\w+://)", _for_fsspec(url))
    scheme, options = urlsplit(last).scheme, {}
    if scheme and scheme not in fsspec.available_protocols():
        raise InputError(f"{shown(url)}: {scheme} is no known kind of URL; use https, s3, gs or az")
    if scheme in ("http", "https"):
        timeout = aiohttp.ClientTimeout(sock_connect=SILENCE, sock_read=SILENCE)
        session = {"timeout": timeout, "trust_env": True, "requote_redirect_url": False}
        options = {"encoded": True, "client_kwargs": session}
        last = quote(last.partition("#")[0], safe="%/:=&?~+!$,;'@()*[]")  # A signature must stay as it is.
    try:
        return fsspec.url_to_fs(
            "::".join([*outer, last]), **{scheme or "file": options}, skip_instance_cache=True
        )
    except ImportError as error:
        raise MissingExtraError(
            f"{shown(url)}: needs another package ({error}); install it with pip"
        ) from None


def _status(error: BaseException) -> int | None:
    return getattr(error.__cause__ or error, "status", None)


@contextmanager
def _asking(url: str) -> Iterator[None]:
    try:
        yield
    except InfraGisError:
        raise
    except Exception as error:  # noqa: BLE001 (each store has its own errors, whose texts hold the whole URL)
        reason = error.__cause__ or error
        cause = f"HTTP {status}" if (status := _status(error)) else type(reason).__name__
        if isinstance(reason, OSError) and reason.errno and reason.errno > 0:
            cause = os.strerror(reason.errno)
        raise InputError(
            f"{shown(url)}: cannot be fetched ({cause}); check the address and your access to it"
        ) from None


def sidecar_endings(suffix: str) -> list[str]:
    """
    >>> sidecar_endings(".png")
    ['.pgw', '.pngw', '.wld', '.prj', '.png.aux.xml', '.png.msk']
    """
    low = suffix.lower()
    endings = [*_SIDECARS.get(low, ())]
    if low in _RASTERS:
        endings = [f"{low[:2]}{low[-1]}w", f"{low}w", ".wld", ".prj", f"{suffix}.aux.xml", f"{suffix}.msk"]
    return list(dict.fromkeys(endings + [ending.upper() for ending in endings if suffix != low]))


def _place(path: str) -> Path:
    """A path that stays inside the copy, and that Windows takes, whatever the store calls a file."""
    return Path(*(re.sub(r'[:*?"<>|]', "_", part) for part in re.split(r"[/\\]", path) if part.strip(".")))


def _listing(url: str) -> tuple[Any, Path, list[_File]]:
    """The file system, the place of the input, and its files: one with its sidecars, or a folder's."""
    system, address = _file_system(url)
    web = "http" in system.protocol
    path, mark, query = address.partition("?") if web else (address, "", "")

    def place(of: str) -> Path:
        return _place(unquote(urlsplit(of).path) if web else of)

    if web and (not urlsplit(path).path.rpartition("/")[2] or "*" in path):
        raise InputError(f"{shown(url)}: a web server's folder cannot be listed; give the URL of each file")
    if not web and ("*" in path or system.isdir(path)):
        found = system.glob(path, detail=True) if "*" in path else system.find(path, detail=True)
        files = [_File(name, place(name), facts) for name, facts in found.items() if facts["type"] == "file"]
        if not files:
            raise InputError(f"{shown(url)}: holds no file; check the address")
        return system, place(path.partition("*")[0].rpartition("/")[0] if "*" in path else path), files
    files, suffix = [_File(address, place(path), system.info(address))], PurePosixPath(path).suffix
    if files[0].facts.get("mimetype") == "text/html":
        raise InputError(f"{shown(url)}: is a web page, such as a login or a folder; give the file's own URL")
    for beside in (path.removesuffix(suffix) + ending for ending in sidecar_endings(suffix)):
        try:
            facts = system.info(beside + mark + query)
        except (FileNotFoundError, PermissionError) as error:
            if web and _status(error) not in ABSENT:  # Or a busy server would cost the georeference.
                raise
        else:
            if facts.get("mimetype") != "text/html":
                files.append(_File(beside + mark + query, place(beside), facts))
    return system, files[0].place, files


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _stamp(files: list[_File]) -> str:
    versions = [[file.facts[key] for key in _VERSIONS if key in file.facts] or uuid.uuid4() for file in files]
    return _digest([[(file.place.as_posix(), file.facts["size"]) for file in files], versions])


def stamp(url: str) -> str:
    """Changes when the input or a sidecar does, and every time if the server states no date or version."""
    with _asking(url):
        return _stamp(_listing(url)[2])


def fetch(url: str, folder: str | os.PathLike[str]) -> Path:
    """Copy a file or a folder at a URL to somewhere under ``folder``, unless that copy is still current.

    The copy has the same name, and beside it lie its world file, its .prj or the rest of its Shapefile.
    """
    with _asking(url):
        system, place, files = _listing(url)
    copy, current = Path(folder, _digest(url)), _stamp(files)
    record, wanted = copy.with_suffix(".stamp"), {copy / file.place: file for file in files}
    if record.is_file() and record.read_text("ascii") == current and all(path.is_file() for path in wanted):
        return copy / place
    for path, file in wanted.items():
        with _asking(url):
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as scratch, _asking(url):
                system.get_file(file.address, str(scratch))
    for path in copy.rglob("[!.]*"):
        if path.is_file() and path not in wanted and not path.parent.name.startswith(".partial-"):
            path.unlink(missing_ok=True)
    record.write_text(current, "ascii")
    return copy / place


def keep_only(urls: Iterable[str], folder: Path) -> None:
    """Delete the copies of other URLs, such as those whose signature has since been renewed."""
    kept = set(map(_digest, urls))
    for record in folder.glob("*.stamp"):
        if record.stem not in kept:
            shutil.rmtree(record.with_suffix(""), ignore_errors=True)
            record.unlink()
