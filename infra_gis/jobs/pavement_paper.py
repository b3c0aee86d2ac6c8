"""A road by the paper's method: PointPaveSeg labels it block by block, and its masks are measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from infra_gis.errors import InputError, UsageError
from infra_gis.extras import require_extra
from infra_gis.io.buckets import Buckets
from infra_gis.jobs.output import PathLike
from infra_gis.jobs.pavement_scan import CRACK, POTHOLE, Finder, Found
from infra_gis.jobs.progress import tracked
from infra_gis.jobs.units import check_method
from infra_gis.learn.pointpaveseg.blocks import CORE, corners, read_block
from infra_gis.model.scan import Scan
from infra_gis.model.survey import Coverage
from infra_gis.pavement import paper, road_map
from infra_gis.pavement.rims import OVERHEAD

if TYPE_CHECKING:
    from infra_gis.learn.pointpaveseg.network import PointPaveSeg

LABELS = {"crack": CRACK, "pothole": POTHOLE}


def require_colour(scan: Scan) -> None:
    if next(scan.chunks()).colour is None:
        raise InputError(f"{scan.name}: it has no colours, which PointPaveSeg needs; export it with RGB")


def _known_to(network: PointPaveSeg, part: Coverage) -> Coverage:
    """A kind that the network was never shown was not looked for."""
    kinds = tuple(kind for kind in part.looked_for or () if kind in network.design.kinds)
    return replace(part, surveyed=bool(kinds), looked_for=kinds or None)


def _label(
    network: PointPaveSeg, buckets: Buckets, coverage: list[Coverage]
) -> Iterator[tuple[str, paper.Marked]]:
    """The points of each kind, where it is looked for. The paper's clouds hold nothing but road."""
    from infra_gis.learn.pointpaveseg.predictor import label_block

    design = network.design
    regions = {
        kind: shapely.union_all([part.geometry for part in coverage if kind in (part.looked_for or ())])
        for kind in LABELS
    }
    road = shapely.union_all(list(regions.values()))
    shapely.prepare([road, *regions.values()])
    cores = np.array(list(corners(buckets.squares()[0], design)))
    boxes = shapely.box(*cores.T, *(cores + CORE * design.side).T)
    cores = cores[shapely.intersects(road, boxes)]
    for corner in tracked(cores, "Labelling block", len(cores)):
        if block := read_block(buckets, corner, design, road):
            labels = label_block(network, block) * (block.channels[block.core, 2] < OVERHEAD)
            core = paper.Marked(block.xyz[block.core], block.numbers[block.core])
            for kind, region in regions.items():
                own = core[labels == LABELS[kind]]
                yield kind, own[shapely.contains_xy(region, *own.xyz[:, :2].T)]


def find_with(network: PointPaveSeg, buckets: Buckets, road: road_map.RoadMap) -> Found:
    coverage = [_known_to(network, part) for part in road_map.coverage(road)]
    parts = {kind: [paper.Marked(np.empty((0, 3)), np.empty(0, np.uint32))] for kind in LABELS}
    for kind, some in _label(network, buckets, coverage):
        parts[kind].append(some)
    cracked, holed = map(paper.Marked.join, parts.values())
    distresses = [*paper.measure_marked_potholes(holed, road, buckets.read)]
    distresses += paper.measure_marked_cracks(cracked, road)
    return Found("paper", distresses, [], coverage, {CRACK: cracked.numbers, POTHOLE: holed.numbers})


def paper_finder(method: str, model: PathLike | None) -> Finder | None:
    """PointPaveSeg from its file, or None for the default method."""
    check_method(method)
    if method == "default":
        if model is not None and Path(model).suffix.lower() == ".safetensors":
            raise UsageError(f"{model}: is no ONNX photo model; add --method paper if it is PointPaveSeg")
        return None
    if model is None:
        raise UsageError("--method paper has no shipped weights; give --model the file of `train pavement`")
    require_extra("train", "torch", "safetensors")
    from infra_gis.learn.pointpaveseg.predictor import load_network

    return partial(find_with, load_network(Path(model)))
