"""Photos, rasters and a model with known answers, for the tests of rasters and of the defects job."""

import numpy as np
import onnx
import rasterio
from onnx import helper, numpy_helper
from PIL import ExifTags, Image
from pyproj import CRS

from infra_gis.synth.orthophotos import ground_grid

UTM, FEET, MERCATOR, DEGREES = CRS(25832), CRS(2263), CRS(3857), CRS(4326)
GREY, DARK, RUST, BLUE = (170, 170, 170), (30, 30, 30), (240, 130, 110), (110, 130, 240)


def colour_model(path):
    """A network of one pixel's view: what is dark is a crack, red is rust, and blue is a bearing."""
    weights = np.array([[-20, -20, -20], [40, 0, -40], [-40, 0, 40]], np.float32)[..., None, None]
    constants = {"weights": weights, "bias": np.array([30, -10, -10], np.float32)}
    image, masks = (helper.make_tensor_value_info(name, 1, [1, 3, "h", "w"]) for name in ("image", "masks"))
    nodes = [
        helper.make_node("Conv", ["image", *constants], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], ["masks"]),
    ]
    arrays = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "colours", [image], [masks], arrays)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"classes": "Crack,Rust,Bearing"})
    onnx.save(model, path)
    return path


def wall(height=200, width=300):
    """A crack 4 pixels wide and 200 long through row 51.5, and 40 by 30 pixels of rust."""
    rgb = np.full((height, width, 3), GREY, np.uint8)
    rgb[50:54, 50:250] = DARK
    rgb[120:150, 100:140] = RUST
    return rgb


def photo(path, rgb=None, *, orientation=None, gps=None, taken=None, exposed=False):
    exif = Image.Exif()
    if orientation:
        exif[ExifTags.Base.Orientation] = orientation
    if gps:
        exif[ExifTags.IFD.GPSInfo] = dict(enumerate(gps, 1))
    if taken:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
    if exposed:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.ExposureTime: 0.004}
    path.parent.mkdir(parents=True, exist_ok=True)
    quality = {"quality": 98, "subsampling": 0} if path.suffix.lower() == ".jpg" else {}
    Image.fromarray(wall() if rgb is None else rgb).save(path, exif=exif, **quality)
    return path


def geotiff(path, pixels=None, *, crs=UTM, pixel=0.002, place=(9.0, 50.0), grid=None, **options):
    bands = np.atleast_3d(wall() if pixels is None else pixels).transpose(2, 0, 1)
    transform = rasterio.Affine(*(grid or ground_grid(crs, *place, pixel)))
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(
        path, "w", "GTiff", crs=crs, transform=transform, dtype=bands.dtype, **size, **options
    ) as file:
        file.write(bands)
    return path
