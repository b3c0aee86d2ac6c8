"""The report on a reconstruction."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from infra_gis.jobs.reconstruct_surface import Road, Surface
from infra_gis.reconstruct.tiles import SIDE
from infra_gis.report.html import write_report
from infra_gis.report.parts import Map, Shape
from infra_gis.report.pavement import draw_road

if TYPE_CHECKING:
    from infra_gis.jobs.reconstruct import Reconstruction

LIMITS = (
    "Roughness (IRI), grade and crossfall: a video knows no vertical, so the road is made level.",
    "Holes in the surface, where the frames did not agree: water, traffic, hidden walls, plain paint.",
)

NOMINAL = "The lens is not calibrated. An error in its angle goes into lengths along the road."

CAMERA = "#1f6fb2"


def write_reconstruction_report(path: Path, result: Reconstruction, road: Road, surface: Surface) -> None:
    lens, side, (low, heights, rgba) = result.lens, SIDE * surface.cell, surface.shown
    corners = np.array(surface.tiles)
    covered = shapely.union_all(shapely.box(*corners.T * side, *(corners.T + 1) * side))
    shapes = [Shape("Tiles that hold heights", covered, "Surface")]
    for number, course in enumerate(road.courses, 1):
        shapes.append(Shape(f"Stretch {number}", shapely.LineString(course.cameras[:, :2]), "Camera", CAMERA))
    photo = np.where(rgba[::-1, :, 3:] > 0, rgba[::-1, :, 2::-1], np.uint8(255))
    high, height = low + np.multiply(heights.shape[::-1], surface.cell), road.courses[0].camera_height
    relief, key = draw_road(heights - np.nanmedian(heights), low, high, [])
    write_report(
        path,
        title=f"Road surface from {road.footage.path.resolve().name}",
        findings=result.findings(),
        not_assessed=[*result.gaps, *LIMITS],
        figures=[Map(None, "Where the surface is", shapes=shapes, frame=result.frame)],
        pictures={
            "The orthophoto about the deepest hollow": cv2.imencode(".jpg", photo)[1].tobytes(),
            f"Its relief: {key}": relief,
        },
        facts={
            "Lens": f"{lens.fov:.1f}° across, {'fisheye' if lens.fisheye else 'rectilinear'}; {lens.source}",
            "Frames read at": f"{lens.width} x {lens.height} px",
            "Median reprojection error": f"{result.reprojection_px:.2f} px",
            "Measured": f"{min(surface.measured, 1):.0%} of the ground in close view",
            "Filmed on": str(result.filmed_on or "not stated"),
        },
        notes=[
            f"Every size rests on the camera's height of {height:g} m. 1% of that is 3% of a volume.",
            *([] if lens.calibrated else [NOMINAL]),
            *result.notes,
        ],
    )
