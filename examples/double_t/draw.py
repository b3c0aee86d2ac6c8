"""Draw the demo's cross-section as a PDF at 1:50: python draw.py drawing.pdf"""

import sys
from pathlib import Path

from infra_gis.geometry.templates import build_shape
from infra_gis.synth.drawings import DPI, make_drawing

SEED = 12

SECTION = {
    "girders": 2,
    "girder_spacing": 5.4,
    "depth": 1.3,
    "web_width": 1.0,
    "web_taper": 0.15,
    "cantilever_left": 2.15,
    "cantilever_right": 2.15,
    "flange_thickness": 0.25,
    "flange_root_thickness": 0.45,
    "slab_thickness": 0.3,
    "haunch_height": 0.15,
    "haunch_length": 0.9,
    "crossfall_left": 2.5,
    "crossfall_right": 2.5,
}


def draw(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = build_shape("tapered_t", SECTION)
    path.write_bytes(make_drawing(SEED, pixel_size=50 * 0.0254 / DPI, shapes=[shape]).pdf)


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
