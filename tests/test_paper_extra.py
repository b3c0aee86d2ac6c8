"""What needs the paper extra, run on tiny or untrained networks."""

import json
import os
import socket
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import infra_gis
from infra_gis.errors import InfraGisError, InputError
from infra_gis.inference.photos import load_photo_model
from infra_gis.io.box_labels import write_yolo_labels
from infra_gis.io.mask_set import MaskSet
from infra_gis.io.photo_set import write_photo
from infra_gis.jobs import train_defects
from infra_gis.model.labelled import LabelledPhoto

pytestmark = pytest.mark.skipif(not find_spec("ultralytics"), reason="needs the paper extra")

# Trains as the command does, but records and refuses every use of the network.
WATCHED = """
import sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect", "urllib.Request"):
        open("network.txt", "a").write(event)
        raise OSError(event)

sys.addaudithook(watch)
from infra_gis.cli import main
main()
"""


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"looked up {host}"))


def labelled(folder, count):
    folder.mkdir()
    image = np.full((60, 100), 255, np.uint8)
    image[20:40, 10:90] = 0
    for number in range(count):
        MaskSet(folder, ()).write(str(number), image, [])
        write_yolo_labels(folder, str(number), [("tapered_t", (10, 20, 90, 40))], (100, 60))
    return folder


@pytest.fixture(scope="module")
def eager_yolo():
    """A network that is sure of a tapered T, 64 pixels square, in each coarse cell and of nothing else."""
    import torch

    from infra_gis.learn.yolo import build_yolo

    network = build_yolo("n", 3).eval().requires_grad_(False)
    network.names = {0: "Slab Girder", 1: "T-Girder", 2: "Tapered T-Girder"}
    head = network.model[-1]
    for layer in (*(branch[-1] for branch in head.cv2), *(branch[-1] for branch in head.cv3)):
        layer.weight.zero_()
    head.cv2[2][-1].bias.copy_(30 * (torch.arange(64) % 16 == 1))
    head.cv3[2][-1].bias[2] = 3
    return network


@pytest.fixture
def tiny_sam(monkeypatch, tmp_path):
    """A checkpoint of a SAM with one narrow layer, which marks every pixel."""
    import torch
    from segment_anything import sam_model_registry
    from segment_anything.build_sam import _build_sam

    from infra_gis.learn import sam

    monkeypatch.setitem(sam_model_registry, "tiny", partial(_build_sam, 16, 1, 1, []))
    monkeypatch.setitem(sam.ENCODERS, 16, "tiny")
    weights = sam_model_registry["tiny"]().state_dict()
    for name, value in weights.items():
        if "output_upscaling.3" in name or ("hypernetworks" in name and "layers.2" in name):
            value.fill_(name.endswith("bias"))
    torch.save(weights, tmp_path / "sam.pth")
    return tmp_path / "sam.pth"


def test_training_stays_offline_and_leaves_the_users_settings(tmp_path):
    from infra_gis.learn.yolo import Detector

    labelled(tmp_path / "set", 6)
    data = "names: [slab, t, tapered_t]\ntrain: images\ndownload: open('ran', 'w')"
    (tmp_path / "set" / "data.yaml").write_text(data)
    own = tmp_path / "home" / "Ultralytics" / "settings.json"
    own.parent.mkdir(parents=True)
    own.write_text('{"sync": true}')
    before = set(tmp_path.rglob("*"))
    options = "train sections set --method paper --size n --image-size 64 --epochs 2 -o model --json"
    # Ultralytics turns its telemetry off by itself when it sees these.
    quiet = ("PYTEST_CURRENT_TEST", "GITHUB_ACTIONS", "YOLO_OFFLINE")
    environment = {name: value for name, value in os.environ.items() if name not in quiet}
    run = subprocess.run(
        [sys.executable, "-c", WATCHED, *options.split()],
        cwd=tmp_path,
        env=environment | {"YOLO_CONFIG_DIR": str(tmp_path / "home")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    written = {path.name for path in set(tmp_path.rglob("*")) - before}
    assert written == {"model", "detector.safetensors", "detector.md", "validation.csv"}
    assert own.read_text() == '{"sync": true}'
    assert len((tmp_path / "model" / "validation.csv").read_text().splitlines()) == 3
    assert "5 images" in (tmp_path / "model" / "detector.md").read_text()
    detector = Detector.load(tmp_path / json.loads(run.stdout)["model"])
    assert (detector.templates, detector.image_size) == (["slab", "t", "tapered_t"], 64)


def test_an_ultralytics_checkpoint_gives_boxes_and_can_be_trained_further(tmp_path, eager_yolo):
    import torch

    from infra_gis.learn.yolo import Detector

    torch.save({"model": eager_yolo, "ema": None, "train_args": {"imgsz": 64}}, tmp_path / "best.pt")
    found = Detector.load(tmp_path / "best.pt")(np.zeros((200, 640), np.uint8))
    # At a tenth of the size there are two cells, with their centres at 16 and 48.
    assert np.array(sorted(box for _, box, _ in found)) == pytest.approx(
        np.array([(0, 0, 480, 200), (160, 0, 640, 200)]), abs=0.1
    )
    data = labelled(tmp_path / "set", 3)
    settings = {"imgsz": 64, "epochs": 1}
    model = infra_gis.train_detector(data, tmp_path / "model", model=tmp_path / "best.pt", settings=settings)
    assert Detector.load(model).network.model[-1].cv3[2][-1].bias[2] > 2


def test_the_whole_pipeline_measures_and_is_scored(tmp_path, eager_yolo, tiny_sam, monkeypatch):
    from scipy.optimize import dual_annealing

    from infra_gis.learn.yolo import save_yolo

    monkeypatch.setattr("infra_gis.sections.paper.dual_annealing", partial(dual_annealing, maxiter=20))
    save_yolo(eager_yolo, 32, tmp_path / "yolo.safetensors")
    options = {"method": "paper", "model": tmp_path / "yolo.safetensors", "sam": tiny_sam, "loss": "diou"}
    Image.new("L", (600, 200), 255).save(tmp_path / "a.png")
    (tmp_path / "broken.png").write_text("no picture")
    drawings = [tmp_path / "a.png", tmp_path / "broken.png"]
    result = infra_gis.extract_sections(drawings, tmp_path / "out", pixel_size=0.01, **options)
    [section] = result.sections
    assert (section.method, section.shape.template, section.status) == ("paper", "tapered_t", "review")
    assert section.shape.area == pytest.approx(6 * 2, rel=0.1)
    assert "is not a readable" in result.failures[0]  # ultralytics would have pip install a reader

    data = infra_gis.generate_drawings(tmp_path / "set", count=1, seed=800_000, test=True)
    summary = infra_gis.evaluate_sections(data, tmp_path / "scores", **options).summary()
    assert summary["spurious"] == 1
    assert summary["coco"]["boxes, mean"]["map_75"] == summary["coco"]["outlines, mean"]["map_75"] == 0


@pytest.mark.parametrize(
    ("hub", "original"),
    [
        ("vision_encoder.layers.3.layer_norm2.bias", "image_encoder.blocks.3.norm2.bias"),
        ("vision_encoder.neck.layer_norm2.bias", "image_encoder.neck.3.bias"),
        ("prompt_encoder.mask_embed.conv3.bias", "prompt_encoder.mask_downscaling.6.bias"),
        ("prompt_encoder.point_embed.2.weight", "prompt_encoder.point_embeddings.2.weight"),
        ("prompt_encoder.not_a_point_embed.weight", "prompt_encoder.not_a_point_embed.weight"),
        ("mask_decoder.iou_prediction_head.proj_in.bias", "mask_decoder.iou_prediction_head.layers.0.bias"),
        ("mask_decoder.iou_prediction_head.layers.0.bias", "mask_decoder.iou_prediction_head.layers.1.bias"),
        (
            "mask_decoder.transformer.layers.0.layer_norm1.bias",
            "mask_decoder.transformer.layers.0.norm1.bias",
        ),
    ],
)
def test_the_hubs_names_become_those_of_segment_anything(hub, original):
    from infra_gis.learn.sam import original_name

    assert original_name(hub) == original


def test_a_model_file_runs_no_code_and_a_wrong_one_is_named(tmp_path, tiny_sam):
    import torch

    from infra_gis.learn.sam import Segmenter
    from infra_gis.learn.yolo import Detector

    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Touching()}, tmp_path / "code.pt")
    (tmp_path / "cut.pt").write_bytes(tiny_sam.read_bytes()[:9000])
    (tmp_path / "text.safetensors").write_text("no weights")
    for load in (Detector.load, Segmenter):
        for name in ("code.pt", "cut.pt", "text.safetensors", "absent.pt"):
            with pytest.raises(InputError, match=name):
                load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="is not a YOLOv8"):
        Detector.load(tiny_sam)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"size": "xl"}, "give one of n, s"), ({"settings": {"imgsz": 9}}, "--image-size"), ({}, "label more")],
)
def test_training_a_detector_refuses_before_it_starts(tmp_path, options, message):
    data = labelled(tmp_path / "set", 2)
    with pytest.raises(InfraGisError, match=message):
        infra_gis.train_detector(data, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_library_architecture_trains_and_exports(tmp_path, monkeypatch):
    monkeypatch.setattr(train_defects, "LIBRARY_SHAPES", ((2, 64),))
    mask = np.zeros((64, 64), bool)
    mask[20:40, 20:40] = True
    photo = LabelledPhoto(np.dstack([np.where(mask, 40, 200).astype(np.uint8)] * 3), {"Spalling": mask})
    for number in range(10):
        write_photo(tmp_path / "set", str(number), photo)
    options = {"architecture": "linknet", "encoder": "tu-test_resnet", "pretrained": False, "steps": 2}
    model = infra_gis.train_defects(tmp_path / "set", tmp_path / "model", **options)
    assert "linknet" in model.with_suffix(".md").read_text()
    assert load_photo_model(model).predict(photo.image).shape == (1, 64, 64)


def test_cpmf_takes_three_blocks_of_the_papers_encoder(monkeypatch):
    import timm

    from infra_gis.learn.cpmf import load_image_features

    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False})
    )
    maps = load_image_features()(np.full((64, 96), 200, np.uint8))
    assert [layer.shape for layer in maps] == [(16, 24, 256), (8, 12, 512), (4, 6, 1024)]
    assert all(np.isfinite(layer).all() and layer.any() for layer in maps)
