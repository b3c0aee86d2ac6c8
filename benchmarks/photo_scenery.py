"""Give a context network its `scenery` output: one linear layer on DINOv2's last features.

python benchmarks/photo_scenery.py PREPARED CONTEXT.onnx OUT.onnx

PREPARED is what photo_sets.py wrote; only its training splits are read.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from scipy.optimize import minimize
from scipy.special import expit

from infra_gis.inference.photos import SCENERY
from infra_gis.io.photo_set import open_photo_set

SIDE, CELLS = 336, 24

BOXES = {
    "pothole_rf": {
        "pic-113": "00a3", "pic-127": "1094 5497", "pic-138": "00a3", "pic-145": "10a2 82a5",
        "pic-150": "00a3", "pic-158": "00a3", "pic-167": "0038 30a2", "pic-169": "0054 5092",
        "pic-174": "2056", "pic-187": "00a2", "pic-190": "00a2 32a4 84a7", "pic-196": "00a4",
        "pic-201": "3074", "pic-203": "00a4", "pic-210": "40a1", "pic-217": "0157",
        "pic-220": "0092 0234", "pic-224": "50a2", "pic-238": "10a3", "pic-243": "1194 5476",
        "pic-250": "00a2 3255", "pic-252": "00a2 0259", "pic-265": "00a1 0135 81a4", "pic-276": "3073",
        "pic-285": "00a3", "pic-297": "0093 0326", "pic-4": "2539", "pic-52": "10a2 0234",
        "pic-65": "10a3", "pic-87": "0044", "pic-98": "00a2",
    },
    "storm_graffiti": {
        "IMG_20100101_032006": "50a2 0537", "IMG_20100101_033551": "0059 50a2",
        "IMG_20180714_102620": "2072", "IMG_20180723_122511": "05aa", "IMG_20180723_150044": "0035",
        "IMG_20180723_152231": "61a6",
    },
    "vt_corrosion": {"train_145": "80a3 75a7", "train_215": "76aa", "train_224": "0028"},
}  # fmt: skip
"""Model-labelled sky, plants, vehicles, people and distance: left, top, right, bottom in tenths."""

GROUNDS = ("aerial_grass_rock", "aerial_ground_rock", "aerial_rocks_01", "aerial_rocks_02", "aerial_rocks_04")
"""Photos of `polyhaven` that show nothing but bare or mossy ground."""

OTHERS = {
    "pothole_rf": 60, "vt_corrosion": 80, "storm_graffiti": 50, "polyhaven": 48, "brazil_road": 15,
    "mdmcs": 27, "sdnet2018": 15, "metu_cls_cracked": 25, "sut_crack": 5,
}  # fmt: skip
"""How many photos without boxes are taken from each set."""

VIEWS, GREY, PENALTY = 4, 0.2, 3e-3

SURFACE, LIKELY_SURFACE, UNKNOWN, SHOWN, GROUND = range(5)


def labelled(prepared):
    """Photos with a label for each pixel. Whatever has a defect is a surface."""
    for name, count in OTHERS.items():
        photos, boxes = open_photo_set(prepared / name), BOXES.get(name, dict.fromkeys(GROUNDS, "00aa"))
        others = [stem for stem in photos.trainable() if stem not in boxes]
        chosen = np.unique(np.linspace(0, len(others) - 1, count).astype(int))
        for stem in [*(stem for stem in photos.trainable() if stem in boxes), *(others[n] for n in chosen)]:
            photo = photos.read(stem).resized(SIDE)
            labels = np.full((SIDE, SIDE), UNKNOWN if stem in boxes else LIKELY_SURFACE, np.uint8)
            labels[np.any(list(photo.masks.values()), 0)] = SURFACE
            for box in boxes.get(stem, "").split():
                left, top, right, bottom = (int(digit, 11) * SIDE // 10 for digit in box)
                labels[top:bottom, left:right] = GROUND if stem in GROUNDS else SHOWN
            yield photo.image, labels


def views(image, labels, rng):
    """The photo and parts of it. Surfaces are enlarged and made grey too, so that neither tells scenery."""
    yield image, labels
    places = np.argwhere(labels == labels.max())
    for _ in range(VIEWS if labels.max() >= SHOWN else 1):
        side = int(SIDE * rng.uniform(0.35 if labels.max() >= SHOWN else 0.15, 0.8))
        top, left = (rng.choice(places) - side // 2).clip(0, SIDE - side)
        part = np.s_[top : top + side, left : left + side]
        view = cv2.resize(image[part], (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        yield view[..., [1, 1, 1]] if rng.random() < GREY else view, labels[part]


def last_features(model):
    return [node for node in model.graph.node if node.op_type == "LayerNormalization"][-1].output[0]


def encoded(model, prepared):
    """Each cell's features and label."""
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    probe.graph.output.append(helper.make_empty_tensor_value_info(name := last_features(model)))
    options, rng = onnxruntime.SessionOptions(), np.random.default_rng(0)
    options.intra_op_num_threads = 1
    session, cells = onnxruntime.InferenceSession(probe.SerializeToString(), options), []
    for photo in labelled(prepared):
        for image, labels in views(*photo, rng):
            features = session.run([name], {"image": image.transpose(2, 0, 1)[None] / np.float32(255)})[0]
            small = cv2.resize(labels, (CELLS, CELLS), interpolation=cv2.INTER_NEAREST_EXACT)
            cells.append((features[0], small.ravel()))
    return map(np.concatenate, zip(*cells, strict=True))


def regression(features, shown):
    def cost(weights):
        logits = features @ weights[1:].astype(np.float32) + np.float32(weights[0])
        wrong = (expit(logits) - shown) / len(shown)
        value = np.logaddexp(0, np.where(shown, -logits, logits)).mean(dtype=float)
        slope = np.r_[wrong.sum(), wrong @ features + 2 * PENALTY * weights[1:]]
        return value + PENALTY * weights[1:] @ weights[1:], slope

    start = np.zeros(features.shape[1] + 1)
    return np.float32(minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x)


def fit(features, labels, last):
    """Twice: photos without boxes show some scenery too, which the first fit finds and the second skips."""
    used = (labels != UNKNOWN) & (labels <= last)
    weights = regression(features[used], labels[used] >= SHOWN)
    used &= (labels != LIKELY_SURFACE) | (features @ weights[1:] + weights[0] < -1)
    return regression(features[used], labels[used] >= SHOWN)


def add_output(model, features, labels):
    weights, shape = (
        np.column_stack([fit(features, labels, last) for last in (SHOWN, GROUND)]),
        (CELLS, CELLS, 2),
    )
    constants = {"weights": weights[1:], "bias": weights[0], "shape": np.array(shape)}
    model.graph.initializer.extend(
        numpy_helper.from_array(values, f"scenery.{name}") for name, values in constants.items()
    )
    model.graph.node.extend(
        [
            helper.make_node("MatMul", [last_features(model), "scenery.weights"], ["scenery.sums"]),
            helper.make_node("Add", ["scenery.sums", "scenery.bias"], ["scenery.logits"]),
            helper.make_node("Reshape", ["scenery.logits", "scenery.shape"], ["scenery.cells"]),
            helper.make_node("Sigmoid", ["scenery.cells"], [SCENERY]),
        ]
    )
    model.graph.output.append(helper.make_tensor_value_info(SCENERY, onnx.TensorProto.FLOAT, shape))


if __name__ == "__main__":
    network = onnx.load(sys.argv[2])
    add_output(network, *encoded(network, Path(sys.argv[1])))
    onnx.save(network, sys.argv[3])
