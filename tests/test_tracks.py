import datetime
import struct

import numpy as np
import pytest
from footage import gpmf, photo, video
from PIL.ExifTags import Base
from pyosmogps.dji_pb2 import GenericMessage

from infra_gis.errors import InputError, UsageError
from infra_gis.io.drive_set import write_gpx
from infra_gis.io.tracks import filmed_on, read_track

START = datetime.datetime(2025, 6, 12, 9, 30, tzinfo=datetime.UTC)
PLACES = [(9.0, 48 + 1e-4 * second) for second in range(10)]
"""Due north on the middle meridian of UTM zone 32, at 11.1 m/s."""


def gpx(folder):
    write_gpx(folder / "a.gpx", START, np.arange(10.0), np.column_stack([PLACES, np.zeros(10)]))
    return folder / "a.gpx"


def check(track, first=0):
    assert track.frame.crs.to_epsg() == 32632
    assert track.times - track.clock.starts[0] == pytest.approx(range(first, 10))
    assert np.diff(track.xy, axis=0) == pytest.approx(np.tile([0, 11.115], (9 - first, 1)), abs=0.02)


def osmo(lon, lat):
    message = GenericMessage()
    place = message.gps_info.add().remote_gps_info.coordinates.info
    place.longitude, place.latitude = lon, lat
    return message.SerializeToString()


def test_gopro_without_its_fixes_before_the_lock(tmp_path):
    samples = [gpmf(-117, 33, fix=0), *(gpmf(*place) for place in PLACES[1:])]
    check(read_track(video(tmp_path / "a.mp4", samples=samples)), first=1)


def test_osmo_action_and_camm(tmp_path):
    samples = [osmo(*place) for place in PLACES]
    check(read_track(video(tmp_path / "a.mp4", samples=samples, kind=b"djmd", handler="DJI meta")))
    samples = [struct.pack("<HH3d", 0, 5, lat, lon, 0) for lon, lat in PLACES]
    check(read_track(video(tmp_path / "b.mp4", samples=samples, kind=b"camm", handler="CameraMetadata")))


@pytest.mark.parametrize(
    "form",
    [
        "<font>[iso : 100] [latitude: {1:.6f}] [longitude: {0:.6f}] [rel_alt: 1.5]</font>",
        "[latitude : {1:.6f}] [longtitude : {0:.6f}]",
        "HOME(8.1000,47.2000) 2025.06.12\nGPS({0:.4f},{1:.4f},19) BAROMETER:1.9",
        "GPS({1:.4f},{0:.4f},0.0M) BAROMETER:1.9M",
    ],
)
def test_dji_subtitles_beside_the_video(tmp_path, form):
    cues = (
        f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n},999\n{form.format(*at)}\n\n" for n, at in enumerate(PLACES)
    )
    (tmp_path / "a.SRT").write_text("".join(cues))
    check(read_track(video(tmp_path / "a.MP4")))


def test_photos_with_their_own_positions_or_with_times(tmp_path):
    times = [{Base.DateTimeOriginal: f"2025:06:12 11:30:0{n // 2}"} for n in range(10)]
    paths = [photo(tmp_path / f"{n}.jpg", times[n], PLACES[n]) for n in range(10)]
    own, logged = read_track(paths), read_track(paths, gpx(tmp_path))
    assert own.xy == pytest.approx(logged.xy, abs=0.01)
    assert logged.seconds(np.arange(10)).tolist() == own.times.tolist() == [n / 2 for n in range(10)]
    assert (logged.clock.starts, filmed_on(paths)) == ((START.timestamp(),), START.date())
    assert read_track([photo(path) for path in paths], gpx(tmp_path)).times is None
    assert read_track(paths) is None


@pytest.mark.parametrize(
    ("stamp", "offset"),
    [("2025-06-12T09:30", None), ("2025-06-12T11:30", None), ("2025-06-13T09:37", "24:07")],
)
def test_utc_local_time_and_a_corrected_clock(tmp_path, stamp, offset):
    film = video(tmp_path / "a.mp4", tags={"creation_time": f"{stamp}:00Z"})
    check(read_track(film, gpx(tmp_path), clock_offset=offset))


def test_a_track_in_feet(tmp_path):
    write_gpx(path := tmp_path / "a.gpx", START, np.arange(2.0), np.array([[-74, 40.7, 0], [-74, 40.701, 0]]))
    track = read_track(video(tmp_path / "a.mp4"), path, crs="EPSG:2263")
    assert np.hypot(*np.diff(track.xy, axis=0)[0]) == pytest.approx(111.05, abs=0.05)


def test_refusals(tmp_path):
    film, track = video(tmp_path / "a.mp4", tags={"creation_time": "2025-06-13T09:30:00Z"}), gpx(tmp_path)
    with pytest.raises(InputError, match=r"runs from 2025-06-12 09:30.*at 2025-06-13 09:30"):
        read_track(film, track)
    for options in ({"crs": "EPSG:3857"}, {"crs": "EPSG:32618"}, {"clock_offset": "2"}):
        with pytest.raises(UsageError):
            read_track(film, track, **options)
    track.write_text(track.read_text()[:500])
    with pytest.raises(InputError, match="cut off"):
        read_track(film, track)
