"""The latest views of a stretch with the points that they share, adjusted together by pycolmap."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pycolmap

from infra_gis.geometry.rigid import move
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens
from infra_gis.reconstruct.views import View, see, terms

PARTS = DISTORTION, CENTRE, FOCAL = "extra_params", "principal_point", "focal_length"

ROBUST = 0.5
"""Pixels of error beyond which a sighting counts for less and less."""

STRAY = 4.0
"""Times the median error, and at least `ROBUST`, beyond which a sighting is dropped."""

STIFFNESS = 3.0
"""Sightings' worth of pull on each term of a view's warp towards none."""

LANE = 0.6
"""Camera heights to either side of its way within which the wheels stand."""

ROUGHNESS = 0.01
"""Camera heights off the plane beyond which a point counts for less and less as road."""


def to_camera(lens: Lens) -> pycolmap.Camera:
    """A nominal lens has one focal length and two radial terms, which is all that a drive can tell."""
    model, parameters = lens.to_colmap()
    if not lens.calibrated:
        model, parameters = "RADIAL_FISHEYE" if lens.fisheye else "RADIAL", parameters[1:6]
    return pycolmap.Camera(camera_id=1, model=model, width=lens.width, height=lens.height, params=parameters)


@dataclass
class Sightings:
    """The numbers of the points that a view sees, and where it sees them."""

    view: View
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    pixels: Floats = field(default_factory=lambda: np.empty((0, 2)))

    def add(self, ids: np.ndarray, pixels: Floats) -> None:
        self.ids, self.pixels = np.concatenate([self.ids, ids]), np.vstack([self.pixels, pixels])


class Bundle:
    def __init__(self, first: View):
        self.members = [Sightings(first)]
        self._ids, self._xyz, self._next = np.empty(0, int), np.empty((0, 3)), 0

    def add_points(self, xyz: Floats) -> np.ndarray:
        ids = self._next + np.arange(len(xyz))
        self._ids, self._xyz = np.concatenate([self._ids, ids]), np.vstack([self._xyz, xyz])
        self._next += len(xyz)
        return ids

    def points(self, member: Sightings) -> Floats:
        """In the coordinates of the member's camera."""
        return move(member.view.pose, self._xyz[np.searchsorted(self._ids, member.ids)])

    def errors(self, member: Sightings, lens: Lens) -> Floats:
        return member.pixels - see(lens, self.points(member))

    def adjust(self, lens: Lens, *, fixed: int = 0, refine: Collection[str] = ()) -> Lens:
        """Move the points and all but the first ``fixed`` views, and ``refine`` these `PARTS` of the lens."""
        model, config = pycolmap.Reconstruction(), pycolmap.BundleAdjustmentConfig()
        model.add_camera_with_trivial_rig(to_camera(lens))
        tracks: dict[int, list[pycolmap.TrackElement]] = {}
        for number, member in enumerate(self.members, 1):
            image = pycolmap.Image(str(number), member.pixels + 0.5, 1, number)
            model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(member.view.pose[:3]))
            config.add_image(number)
            if number <= fixed:
                config.set_constant_rig_from_world_pose(number)
            for index, row in enumerate(np.searchsorted(self._ids, member.ids).tolist()):
                tracks.setdefault(row, []).append(pycolmap.TrackElement(number, index))
        shared = {row: track for row, track in tracks.items() if len(track) > 1}
        added = [model.add_point3D(self._xyz[row], pycolmap.Track(track)) for row, track in shared.items()]
        if not fixed:
            config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
        options = pycolmap.BundleAdjustmentOptions(
            print_summary=False, **{f"refine_{part}": part in refine for part in PARTS}
        )
        options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY
        options.ceres.loss_function_scale = ROBUST
        solver = options.ceres.solver_options
        solver.max_num_iterations, solver.function_tolerance = (5, 1e-3) if fixed else (25, 1e-4)
        solver.num_threads = 1
        pycolmap.create_default_bundle_adjuster(options, config, model).solve()
        for number, member in enumerate(self.members, 1):
            member.view.pose[:3] = model.image(number).cam_from_world().matrix()
        self._xyz[list(shared)] = np.reshape([model.point3D(one).xyz for one in added], (-1, 3))
        if not refine:
            return lens
        camera = model.camera(1)
        refined = replace(Lens.from_colmap(camera.model.name, lens.size, camera.params), source=lens.source)
        return refined if np.isfinite(refined.fov) else lens

    def tidy(self, lens: Lens, start: int) -> float:
        """From this member on, drop stray sightings and fit ground and warp. Gives the median error."""
        medians, ways = [], np.gradient([member.view.centre for member in self.members], axis=0)
        for member, way in zip(self.members[start:], ways[start:], strict=True):
            if not len(member.ids):
                continue
            errors = self.errors(member, lens)
            lengths = np.hypot(*errors.T)
            medians.append(float(np.median(lengths)))
            kept = lengths <= max(STRAY * medians[-1], ROBUST)
            member.ids, member.pixels = member.ids[kept], member.pixels[kept]
            basis = terms(lens, member.pixels)
            normal = basis.T @ basis + STIFFNESS * np.eye(basis.shape[1])
            member.view.warp = np.linalg.solve(normal, basis.T @ errors[kept]).astype(np.float32)
            member.view.lens = lens
            member.view.ground = fit_ground(
                self.points(member), member.view.ground, member.view.pose[:3, :3] @ way
            )
        return float(np.median(medians))

    def retire(self) -> View:
        """Let go of the oldest view, and of the points that no other sees."""
        view = self.members.pop(0).view
        if self.members:
            kept = np.isin(self._ids, np.concatenate([member.ids for member in self.members]))
            self._ids, self._xyz = self._ids[kept], self._xyz[kept]
        return view


def fit_ground(xyz: Floats, ground: Floats, way: Floats) -> Floats:
    """The plane through the near points on the camera's ``way``. A verge may well have more points."""
    side = np.cross(ground, way) / (np.linalg.norm(np.cross(ground, way)) + 1e-12)
    aside = (xyz @ side) ** 2 / (LANE**2 * (ground @ ground))
    counts = np.einsum("ij,ij->i", xyz, xyz) ** -2 / (1 + aside**2)
    plane = ground / (ground @ ground)
    for slack in (16, 8, 4, 2, 1, 1):
        weighted = xyz.T * counts / (1 + ((xyz @ plane - 1) / (slack * ROUGHNESS)) ** 2)
        plane = np.linalg.lstsq(weighted @ xyz, weighted.sum(1))[0]
    return plane / (plane @ plane)
