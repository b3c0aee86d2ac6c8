"""An orthophoto's way, with or without a surface model, to cracks and potholes that are not yet graded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from infra_gis.defects.plan import CRACK, make_plan
from infra_gis.errors import InputError
from infra_gis.inference.photos import load_photo_model
from infra_gis.io.image_files import ImageFile
from infra_gis.io.scan_crs import Stated
from infra_gis.io.surface_models import Site, read_site, site_scan
from infra_gis.jobs.defects_image import Shot, survey_image
from infra_gis.jobs.output import PathLike
from infra_gis.jobs.pavement_scan import ScanSurvey, survey_scan
from infra_gis.model.raster import Raster
from infra_gis.model.survey import Coverage, Distress, Survey
from infra_gis.pavement.creases import CrackModel
from infra_gis.pavement.heights import Heights
from infra_gis.pavement.orthophoto import on_surface, with_photo_cracks
from infra_gis.pavement.photo_lines import true_cracks
from infra_gis.pavement.road_map import LIMITS

UP = np.array([0.0, 0.0, 1.0])

PIECE = 1.0
"""Metres of crack that get one width, so that a sealed crack and an open one that meet keep their own."""

NO_HEIGHTS = (
    "Without a surface model, potholes are listed but not rated, and ruts, depressions and roughness are not"
    " looked for. All that lies in the sample units counts as road, cars too, and nothing beyond them does."
)


@dataclass(frozen=True)
class PhotoSurvey:
    """``scanned`` is what the surface models showed as a scan, if there were any."""

    survey: Survey
    scanned: ScanSurvey | None
    notes: tuple[str, ...]

    @property
    def heights(self) -> Heights | None:
        return self.scanned.heights if self.scanned else None


def survey_orthophotos(
    paths: Sequence[Path],
    scratch: Path,
    given: Stated = Stated(),  # noqa: B008 (it is frozen)
    *,
    pixel_size: float | None = None,
    weights: PathLike | None = None,
    model: CrackModel | None = None,
) -> PhotoSurvey:
    """Survey the orthophotos and the surface models of one road.

    A surface model that is fine enough for cracks becomes a coloured scan. A coarser one gives the road, its
    potholes and its heights, and the photo network gives the cracks.

    Parameters
    ----------
    given
        The CRS and the unit of files that state none.
    weights, model
        The photo network's file, and the same network as ``survey_scan`` takes it.
    """
    site = read_site(paths, given, pixel_size)
    if not site.models:
        return _from_photos(site, weights)
    _check_overlap(site)
    fine = all((raster.pixel_size or 1) <= LIMITS["crack"] for raster in site.models.values())
    scanned = survey_scan(site_scan(site, coloured=fine), scratch, model=model, up=UP)
    survey, notes = scanned.survey, site.notes
    if CRACK not in survey.looked_for and site.photos and not site.video:  # Its pixels are the model's own.
        found, shown, reasons = _look(site, (CRACK,), weights)
        survey, notes = with_photo_cracks(survey, found, shown), (*notes, *reasons)
    return PhotoSurvey(survey, scanned, notes)


def _footprint(raster: Raster) -> shapely.Geometry:
    return shapely.transform(
        shapely.box(-0.5, -0.5, raster.width - 0.5, raster.height - 0.5), raster.to_metres
    )


def _check_overlap(site: Site) -> None:
    ground = shapely.union_all([_footprint(model) for model in site.models.values()])
    for path, photo in site.photos.items():
        if not (_footprint(photo) & ground).area:
            raise InputError(
                f"{path}: lies nowhere on {next(iter(site.models)).name}; give those of one road"
            )


def _from_photos(site: Site, weights: PathLike | None) -> PhotoSurvey:
    found, shown, reasons = _look(site, (CRACK, "pothole"), weights)
    if shown.is_empty:
        raise InputError(f"{reasons[0].rstrip('.')}; give a finer orthophoto, or add its surface model")
    days = {photo.taken_on for photo in site.photos.values()}
    facts = {"pixel_size_m": max(photo.pixel_size or 0 for photo in site.photos.values())}
    coverage = [Coverage(shown, area_m2=shown.area)]
    survey = Survey(site.frame, "default", found, coverage, (CRACK,), facts=facts)
    survey = replace(survey, surveyed_on=days.pop() if len(days) == 1 else None)
    return PhotoSurvey(survey, None, (*site.notes, *reasons, NO_HEIGHTS))


def _look(
    site: Site, kinds: tuple[str, ...], weights: PathLike | None
) -> tuple[list[Distress], shapely.Geometry, list[str]]:
    """What the photos show, where they could show cracks, and why some could not. Overlaps count once."""
    network, found, shown, reasons = load_photo_model(weights), list[Distress](), shapely.Polygon(), []
    if CRACK not in network.kinds:
        raise InputError(f"{network.path}: does not mark cracks; give a model that does")
    for path, photo in sorted(site.photos.items(), key=lambda item: item[1].pixel_size or 0):
        plan = make_plan(photo, [kind for kind in kinds if kind in network.kinds])
        if CRACK not in plan.looked_for:
            reasons.append(f"{path.name}: {plan.reason}.")
            continue
        plan = replace(plan, piece=PIECE / (photo.pixel_size or 1))
        findings, _ = survey_image(Shot(ImageFile(path, path.name, path.stem), photo, plan), network, None)
        own = shapely.transform(findings.seen, photo.to_metres)
        if own.is_empty:
            reasons.append(f"{path.name}: it holds nothing but nodata.")
        placed = [
            replace(each, geometry=shapely.transform(each.geometry, photo.to_metres), source=path.name)
            for each in findings.found
        ]
        found += on_surface(placed, own - shown)
        shown |= own
    return true_cracks(found), shown, reasons
