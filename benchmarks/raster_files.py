"""Check every raster in a folder against its truth.json.

python benchmarks/raster_files.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
from pyproj import CRS

from infra_gis.errors import InputError
from infra_gis.io.rasters import read_header, read_raster
from infra_gis.jobs.info import read_info

JPEG_TOLERANCE = 2
"""Levels by which decoders differ."""


def expected_colour(truth):
    centre = truth["centre_pixel"]
    values = dict(zip(truth["colorinterp"], centre["values"], strict=True))
    colour = centre.get("rgba") or [values.get(name, values.get("gray")) for name in ("red", "green", "blue")]
    bits = max(max(high for _, high in truth["band_ranges"]).bit_length(), 8)
    return np.array(colour[:3]) * 255 / (2**bits - 1)


def faults(path, truth):
    info, header, centre = read_info(path), read_header(path), truth["centre_pixel"]
    raster, crs = header.raster, truth["crs_wkt"] and CRS(truth["crs_wkt"])

    def close(ours, theirs):
        return np.allclose(ours, theirs, rtol=0, atol=1e-6)

    checks = {
        "size": (info["kind"], *info["pixels"], info["bands"], info["dtype"])
        == ("raster", truth["width"], truth["height"], truth["bands"], truth["dtype"]),
        "unit": info["unit"] == truth["unit"],
        "code": not truth["epsg"] or info["crs"] == f"EPSG:{truth['epsg']}",
        "crs": crs.equals(header.stated.crs, ignore_axis_order=True) if crs else info["crs"] is None,
        "transform": close(info["transform"], truth["transform_abcdef"]),
        "corners": close(header.corners, truth["corners_ul_ur_lr_ll"]),
        "bounds": close(info["bounds"], [*truth["bounds"]["min"], *truth["bounds"]["max"]]),
        "centre": close(raster.to_source([centre["col"], centre["row"]]), centre["xy"]),
    }
    with raster.open() as read:
        rgb, valid = read(raster.whole)
    checks["valid pixels"] = valid.sum() == truth["valid_pixels"]
    try:
        read_raster(path)
        checks["a picture"] = "float" not in truth["dtype"]
        tolerance = JPEG_TOLERANCE if truth["compression"] == "jpeg" else 0.5
        checks["colour"] = np.allclose(
            rgb[centre["row"], centre["col"]], expected_colour(truth), atol=tolerance
        )
    except InputError:
        checks["refused"] = "float" in truth["dtype"]
    return [name for name, passed in checks.items() if not passed]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    truths = json.loads((folder / "truth.json").read_text())["files"]
    wrong = {name: found for name, truth in truths.items() if (found := faults(folder / name, truth))}
    print(f"{len(truths) - len(wrong)} of {len(truths)} match", *wrong.items(), sep="\n")
    sys.exit(bool(wrong))
