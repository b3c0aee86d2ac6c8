"""The synth job for change: pairs of generated scans, with their truth."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from infra_gis.errors import UsageError
from infra_gis.io.crs import WGS84, horizontal_part, is_true_to_ground, parse_crs, project, unit_of
from infra_gis.io.las import write_laz
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import tracked
from infra_gis.model.frame import Frame
from infra_gis.synth.scans import DEFAULT, Setting, make_scene

FILES = ("before.laz", "after.laz", "truth.json")


def generate_scans(
    output: PathLike,
    setting: Setting = DEFAULT,
    *,
    count: int = 1,
    seed: int = 0,
    crs: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write pairs with the seeds from ``seed`` on, as ``infra-gis synth change`` does.

    Each folder returned holds ``before.laz``, ``after.laz`` with a ``label`` a point, and ``truth.json``.
    With ``crs`` the structure stands in the middle of the area that the CRS is meant for.
    """
    if count < 1 or seed < 0:
        raise UsageError("--count must be at least 1 and --seed at least 0")
    frame = Frame() if crs is None else on_the_map(crs)
    folder, stems = Path(output), {number: f"{number:07d}" for number in range(seed, seed + count)}
    check_output(folder, [f"{stem}/{name}" for stem in stems.values() for name in FILES], overwrite=overwrite)
    with staged_output(folder, overwrite=overwrite) as scratch:
        for number, stem in tracked(stems.items(), "pair", count):
            _write_pair(scratch / stem, number, setting, frame)
    return [folder / stem for stem in stems.values()]


def _write_pair(folder: Path, seed: int, setting: Setting, frame: Frame) -> None:
    scene = make_scene(seed, setting)
    before, after, truth = (folder / name for name in FILES)
    folder.mkdir()
    earlier = tracked(scene.before.sweeps(), "earlier station", len(scene.before.stations))
    later = tracked(scene.after.sweeps(), "later station", len(scene.after.stations))
    write_laz(before, frame, ((sweep.points, {}) for sweep in earlier))
    write_laz(after, frame, ((sweep.points, {"label": sweep.labels}) for sweep in later))
    facts = {
        "seed": seed,
        "setting": asdict(setting),
        "movement": scene.movement,
        "crs": frame.crs.to_string() if frame.crs else None,
        "origin": frame.origin,
        "unit_m": frame.horizontal_unit,
        "to_before": scene.to_before.tolist(),
        "stations": {"before": scene.before.stations.tolist(), "after": scene.after.stations.tolist()},
        "defects": [{"label": label, **asdict(defect)} for label, defect in enumerate(scene.defects, 1)],
    }
    truth.write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")


def on_the_map(text: str) -> Frame:
    crs = horizontal_part(parse_crs(text))
    if crs.is_projected and crs.area_of_use:
        west, south, east, north = crs.area_of_use.bounds
        middle = np.array([[west + (east - west) % 360 / 2, (south + north) / 2]])
        xy = project(middle, parse_crs(WGS84), crs)[0].round()
        if is_true_to_ground(crs, xy):
            return Frame(crs, None, (float(xy[0]), float(xy[1]), 0.0), unit_of(crs), unit_of(crs))
    raise UsageError(f"--crs {text!r} is no survey grid with a known area; give a code such as EPSG:25832")
