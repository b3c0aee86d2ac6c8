"""Where a scan departs from the drawn faces, told apart from what only stands on them or before them."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from infra_gis.condition.skin import Cloud, Matches, match, oriented
from infra_gis.geometry.rigid import dot
from infra_gis.geometry.triangles import Triangles
from infra_gis.model import departures as kinds
from infra_gis.model.departures import FACES, STATUSES, Compared, ElementAreas, Region, Skin
from infra_gis.model.elements import Structure
from infra_gis.model.frame import Floats

REACH_M, FARTHEST_M = 0.3, 1.0
"""A parallel surface within the first may be the face itself. Up to the second it is listed as distant."""

AROUND, FEWEST = 12, 3
"""Points that give a cell its distance, at most and at least."""

NEARLY_ALL = 0.85
"""A share of the points: a plate that is off by its own thickness leaves only half on its face."""

LEAST_M2, LEAST_UNSCANNED_M2 = 0.25, 1.0
"""A smaller region is a fitting or a flaw, and no departure from a drawing. A smaller gap is not listed."""

FASCIA_M, PARAPET_M = 0.6, 0.35
"""An edge within the first of the top is clad where the scan rises by the second beside it."""

STEP_M, STEPPED = 0.04, 0.7
"""A region is an object where it stands off its face by a step, along this share of its length or more."""

COMPACT = 5.0
"""So is one that is less than this many times as wide as it stands off, such as a piece of a duct."""


def _around(skin: Skin, found: Matches, cloud: Cloud) -> tuple[np.ndarray, Floats]:
    """The cells that have enough points, and the distances of those in rising order, padded with infinity."""
    radius = max(skin.size, 2 * cloud.spacing)
    tree = KDTree(oriented(found.feet, found.normals, radius), balanced_tree=False)
    near = tree.query(oriented(skin.xyz, skin.normals, radius), AROUND, distance_upper_bound=radius)[1]
    cells = np.flatnonzero(near[:, FEWEST - 1] < tree.n)
    return cells, np.sort(np.append(found.distances, np.inf)[near[cells]], axis=1)


def _median_of_first(values: Floats, counts: np.ndarray) -> Floats:
    return np.take_along_axis(values, np.c_[(counts - 1) // 2, counts // 2], axis=1).mean(axis=1)


def _cell_distances(skin: Skin, flat: Matches, rest: Matches, cloud: Cloud, tolerance: float) -> Floats:
    """The median of each cell's innermost layer of points, since anything further out is in front of it.

    A face that is too narrow for planes of its own is as drawn only if nearly all points near it lie on it.
    """
    distances = np.full(len(skin.xyz), np.nan)
    cells, values = _around(skin, rest, cloud)
    counts = np.isfinite(values).sum(axis=1)
    agree = (np.abs(values) <= tolerance).sum(axis=1) >= NEARLY_ALL * counts
    distances[cells[agree]] = _median_of_first(values, counts)[agree]
    cells, values = _around(skin, flat, cloud)
    layer = values <= values[:, 1:2] + tolerance + 4 * cloud.noise
    distances[cells] = _median_of_first(values, layer.sum(axis=1))
    return distances


def _clad(faces: Triangles, skin: Skin, cells: np.ndarray, distances: Floats, cloud: Cloud) -> np.ndarray:
    """Which of the cells are on a deck's edge, under something that rises above the deck."""
    xyz, normals = skin.xyz[cells], skin.normals[cells]
    top = faces.highest(xyz - skin.size / 3 * normals)[1]
    edge = (top - xyz[:, 2] < FASCIA_M) & (faces.highest(xyz + skin.size / 3 * normals)[0] < 0)
    if edge.any():
        probes = np.c_[(xyz + distances[cells, None] * normals)[:, :2], top + PARAPET_M][edge]
        tree = KDTree(cloud.xyz, balanced_tree=False)
        edge[edge] = np.isfinite(tree.query(probes, distance_upper_bound=0.6 * PARAPET_M)[0])
    return edge


def _connect(skin: Skin, pairs: np.ndarray, statuses: np.ndarray, distances: Floats) -> np.ndarray:
    """Number the groups of neighbouring cells that are alike in status and side."""
    key = (statuses * 2 + (distances > 0) * (statuses != kinds.AS_DRAWN)) * len(FACES) + skin.faces
    a, b = pairs[key[pairs[:, 0]] == key[pairs[:, 1]]].T
    return connected_components(coo_array((np.ones(len(a), bool), (a, b)), (len(key),) * 2), directed=False)[
        1
    ]


def _groups(labels: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    cells = np.flatnonzero(chosen)
    cells = cells[np.argsort(labels[cells], kind="stable")]
    return np.split(cells, np.flatnonzero(np.diff(labels[cells])) + 1) if len(cells) else []


def _stands_off(
    skin: Skin, cells: np.ndarray, distances: Floats, sound: KDTree, sound_cells: np.ndarray
) -> bool:
    """Whether a region steps down to its face as drawn. A bulge slopes, and a thicker member has no rim."""
    xyz, normals = skin.xyz[cells], skin.normals[cells]
    small = skin.areas[cells].sum() < (COMPACT * np.median(distances[cells])) ** 2
    if small and skin.faces[cells[0]] != kinds.END:
        return True
    gaps, nearest = sound.query(oriented(xyz, normals, skin.size), distance_upper_bound=3 * skin.size)
    rim = np.flatnonzero(np.isfinite(gaps))
    other = sound_cells[nearest[rim]]
    flush = np.abs(dot(skin.xyz[other] - xyz[rim], normals[rim])) < skin.size / 3
    rim = rim[flush & (skin.owners[other] == skin.owners[cells[0]])]
    step = max(STEP_M, 0.6 * float(np.median(distances[cells])))
    if not len(rim) or np.percentile(distances[cells[rim]], 20) < step:
        return False
    lengthwise = xyz @ np.linalg.eigh(np.cov(xyz.T))[1][:, -1] // (3 * skin.size)
    return len(np.unique(lengthwise[rim])) >= STEPPED * len(np.unique(lengthwise))


def compare(
    faces: Triangles, skin: Skin, cloud: Cloud, tolerance: float, bare: bool
) -> tuple[Compared, Compared]:
    """The cells of the skin, and the points of a scan that lies in the model's place."""
    found = match(faces, cloud, FARTHEST_M)
    loose = faces.nearest(cloud.xyz, max(3 * tolerance, skin.size))
    on = np.flatnonzero((loose.triangle >= 0) & ~cloud.normals.any(axis=1))
    edges = Matches(on, loose.foot[on], faces.normals[loose.triangle[on]], loose.distance[on])
    distances = _cell_distances(skin, found, edges, cloud, tolerance)

    top, outward = skin.faces == kinds.TOP, distances > tolerance
    clad = outward & np.isin(skin.faces, (kinds.LEFT, kinds.RIGHT))
    clad[clad] = _clad(faces, skin, np.flatnonzero(clad), distances, cloud)
    tests = {
        kinds.NOT_SCANNED: np.isnan(distances) | (distances < -REACH_M),
        kinds.AS_DRAWN: np.abs(distances) <= tolerance,
        kinds.PARAPET: clad | (top & (distances > REACH_M)),
        kinds.DISTANT: distances > REACH_M,
        kinds.SURFACING: top & outward & (not bare),
    }
    statuses = np.select([*tests.values()], [*tests], kinds.DEPARTURE)
    places = KDTree(oriented(skin.xyz, skin.normals, skin.size), balanced_tree=False)
    pairs = places.query_pairs(1.6 * skin.size, output_type="ndarray")
    pairs = pairs[skin.owners[pairs[:, 0]] == skin.owners[pairs[:, 1]]]

    sound_cells = np.flatnonzero(statuses == kinds.AS_DRAWN)
    sound = KDTree(places.data[sound_cells], balanced_tree=False)
    least = max(LEAST_M2, (6 * cloud.spacing) ** 2)
    for cells in _groups(_connect(skin, pairs, statuses, distances), statuses == kinds.DEPARTURE):
        if skin.areas[cells].sum() < least:
            statuses[cells] = kinds.NOT_SCANNED
        elif distances[cells[0]] > 0 and _stands_off(skin, cells, distances, sound, sound_cells):
            statuses[cells] = kinds.OBJECT
    distances[statuses == kinds.NOT_SCANNED] = np.nan
    listed = [
        cells
        for cells in _groups(_connect(skin, pairs, statuses, distances), statuses != kinds.AS_DRAWN)
        if skin.areas[cells].sum()
        >= (LEAST_UNSCANNED_M2 if statuses[cells[0]] == kinds.NOT_SCANNED else least)
    ]
    regions = np.zeros(len(statuses), np.int32)
    for number, cells in enumerate(
        sorted(listed, key=lambda cells: (statuses[cells[0]], -skin.areas[cells].sum())), 1
    ):
        regions[cells] = number
    cells_compared = Compared(distances, statuses, regions)
    return cells_compared, _points(
        cells_compared, places, found, loose.distance, skin.size, tolerance + 4 * cloud.noise
    )


def _points(
    cells: Compared, places: KDTree, found: Matches, loose: Floats, size: float, slack: float
) -> Compared:
    """A point has its cell's status if it is in that cell's layer. The rest are objects."""
    distances = np.where(np.abs(loose) <= slack / 2, loose, np.nan)
    statuses, regions = (
        np.where(np.isfinite(distances), kinds.AS_DRAWN, kinds.OBJECT),
        np.zeros(len(loose), np.int32),
    )
    cell = places.query(oriented(found.feet, found.normals, size))[1]
    own = np.abs(found.distances - cells.distances[cell]) <= slack
    points, cell = found.points[own], cell[own]
    distances[points], statuses[points], regions[points] = (
        found.distances[own],
        cells.statuses[cell],
        cells.regions[cell],
    )
    return Compared(distances, statuses, regions)


def list_regions(structure: Structure, skin: Skin, cells: Compared) -> list[Region]:
    regions = []
    along, right = structure.axis.locate(skin.xyz)
    for own in _groups(cells.regions, cells.regions > 0):
        first, distances = own[0], cells.distances[own]
        stations = structure.locate(skin.xyz[own[[along[own].argmin(), along[own].argmax()]]])[0]
        sizes = np.percentile(np.abs(distances), [50, 98]) * np.sign(distances[0])
        median, greatest = (None if np.isnan(size) else round(float(size), 4) for size in sizes)
        names = (
            STATUSES[cells.statuses[first]],
            structure.elements[skin.owners[first]].name,
            FACES[skin.faces[first]],
        )
        where = *stations, np.average(right[own], weights=skin.areas[own]), skin.areas[own].sum()
        start, end, offset, area = (round(float(each), 2) + 0.0 for each in where)
        regions.append(Region(int(cells.regions[first]), *names, start, end, offset, area, median, greatest))
    return regions


def element_areas(structure: Structure, skin: Skin, cells: Compared) -> list[ElementAreas]:
    areas = np.zeros((len(structure.elements), len(STATUSES)))
    np.add.at(areas, (skin.owners, cells.statuses), skin.areas)
    columns = np.add.reduceat(
        areas, [kinds.AS_DRAWN, kinds.DEPARTURE, kinds.SURFACING, kinds.NOT_SCANNED], axis=1
    )
    return [
        ElementAreas(each.name, *row)
        for each, row in zip(structure.elements, columns.round(2).tolist(), strict=True)
    ]
