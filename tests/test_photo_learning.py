"""The photo predictor, its scores, and training one."""

import csv
import json
import pickle
from unittest.mock import Mock

import numpy as np
import pytest

from infra_gis.errors import InfraGisError, InputError
from infra_gis.inference.photos import load_photo_model
from infra_gis.io.photo_set import write_photo
from infra_gis.jobs.evaluate_defects import evaluate_defects
from infra_gis.jobs.train_defects import PRESETS, Preset, train_defects
from infra_gis.jobs.training_sets import divide_sets
from infra_gis.learn.perturbations import PERTURBATIONS, perturb
from infra_gis.learn.photo_scores import best_shifts, count_pixels, metrics
from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.surfaces import make_photo


def dark_square(corner=16, side=24, size=64):
    mask = np.zeros((size, size), bool)
    mask[corner : corner + side, corner : corner + side] = True
    return LabelledPhoto(np.dstack([200 - 160 * mask] * 3).astype(np.uint8), {"Spalling": mask})


@pytest.fixture
def darkness_model(tmp_path):
    """Make a model that marks whatever is darker than ``level``."""
    onnx = pytest.importorskip("onnx")

    def make(classes="Spalling", shape="1,3,H,W", last="Sigmoid", level=0.5):
        model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
            dark (float[{shape}] photo) => (float[1,1,A,B] out)
            <float level = {{{level}}}, float gain = {{20}}> {{
                grey = ReduceMean<axes = [1]>(photo)  below = Sub(level, grey)  logit = Mul(below, gain)
                out = {last}(logit) }}""")
        onnx.helper.set_model_props(model, {"classes": classes} if classes else {})
        onnx.save(model, tmp_path / "dark.onnx")
        return tmp_path / "dark.onnx"

    return make


@pytest.mark.parametrize("shape", ["1,3,H,W", "1,3,64,96"])
@pytest.mark.parametrize("size", [(1, 1), (70, 333), (2100, 40)])
def test_a_users_model_takes_any_photo_and_pickles(darkness_model, shape, size):
    model = pickle.loads(pickle.dumps(load_photo_model(darkness_model("spalling", shape))))
    grey = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    assert model.classes == ("Spalling",)
    assert np.array_equal(model.predict(np.dstack([grey] * 3))[0] > 0.5, grey < 128)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ""}, "does not list its `classes`"),
        ({"classes": "cat"}, "'cat'"),
        ({"classes": "Crack,Rust"}, "does not give 2 masks"),
        ({"shape": "1,H,W,3"}, "1 x 3 x height x width"),
        ({"last": "Identity"}, "lacks its sigmoid"),
    ],
)
def test_a_model_that_does_not_fit_is_explained(darkness_model, options, message):
    with pytest.raises(InputError, match=message):
        load_photo_model(darkness_model(**options))


def test_a_thorough_model_takes_the_mean_of_three_views(darkness_model):
    import onnx

    photo = np.full((65, 97, 3), 250, np.uint8)
    photo[8:24, 8:24], photo[40, 60] = 0, 0
    plain = load_photo_model(path := darkness_model()).predict(photo)
    model = onnx.load(path)
    model.metadata_props.add(key="thorough", value="yes")
    onnx.save(model, path)
    found = load_photo_model(path).predict(photo)
    assert np.array_equal(found > 0.5, plain > 0.5)
    assert found[0, 40, 60] == pytest.approx(2 / 3 * plain[0, 40, 60], abs=0.05)  # too small for the half


def test_held_out_photos_are_runs_from_all_over_a_set():
    stems = list(range(100))
    (part,) = divide_sets([Mock(trainable=lambda: stems, split=lambda *_: [], generator=None)])
    assert part.held == [*range(45, 50), *range(95, 100)] and sorted(part.held + part.trained) == stems


def test_a_context_network_has_most_of_the_say_on_whole_photos(darkness_model):
    context = darkness_model(shape="1,3,32,32", level=0.1)
    context.rename(context.with_suffix(".context.onnx"))
    model = load_photo_model(darkness_model(level=0.5))
    for grey, alone, together in ((55, True, True), (65, True, False)):  # they meet at 0.7 / 3, or 59.5
        photo = np.full((64, 96, 3), grey, np.uint8)
        assert (model.predict(photo) > 0.5).all() == alone
        assert (model.predict(photo, whole=True) > 0.5).all() == together
    assert (model.predict(np.full((64, 640, 3), 100, np.uint8), whole=True) > 0.5).all()  # too long a strip


def test_the_shipped_model_finds_generated_cracks():
    model, photos = load_photo_model(), [make_photo("synthcrack", 9_000_000 + n, size=256) for n in range(12)]
    assert {"crack", "spalling", "exposed_rebar", "rust", "pothole"} <= set(model.kinds)
    found = [model.predict(photo.image)[model.classes.index("Crack")] > 0.5 for photo in photos]
    counts = [
        count_pixels(mask, photo.masks["Crack"], photo.known("Crack"), 2)
        for mask, photo in zip(found, photos, strict=True)
    ]
    assert metrics(np.sum(counts, 0))[1] > 0.85


@pytest.mark.parametrize("level", [0, 128, 255])
def test_the_shipped_model_finds_nothing_in_a_blank_photo(level):
    assert load_photo_model().predict(np.full((100, 150, 3), level, np.uint8)).max() < 0.5


@pytest.mark.parametrize(("reach", "share"), [(False, 0.001), (True, 0.002)])
def test_a_tile_with_its_margin_matches_the_whole(monkeypatch, reach, share):
    """A spall that reaches out also depends on what the network made of the margin."""
    if not reach:
        monkeypatch.setattr("infra_gis.inference.photos.reach_out", lambda *_: None)
    model, image = load_photo_model(), make_photo("synthspall", 9_000_002, size=640).image
    whole, tile = model.predict(image), model.predict(image[:, 320 - model.margin :])
    assert (whole[..., 320:448] > 0.5).any()
    assert (
        (whole[..., 320:448] > 0.5) != (tile[..., model.margin : model.margin + 128] > 0.5)
    ).mean() < share


def test_tolerance_forgives_a_near_miss():
    true, known = np.zeros((20, 20), bool), np.ones((20, 20), bool)
    true[5] = True
    scores = [
        metrics(count_pixels(np.roll(true, 2, 0), true, known, tolerance))[1] for tolerance in (0, 1, 2)
    ]
    assert scores == [0, 0, 1]


@pytest.mark.parametrize("name", PERTURBATIONS)
def test_a_perturbation_changes_the_photo_and_keeps_its_labels_in_place(name):
    square = dark_square(8, 50, 128)
    photo = LabelledPhoto((square.image * [1, 0.9, 0.7]).astype(np.uint8), square.masks)
    changed = perturb(photo, name, np.random.default_rng(0))
    grey, mask = changed.image[..., 1], changed.masks["Spalling"]
    assert len(PERTURBATIONS) == 15
    assert not np.array_equal(changed.image, photo.image)
    if name in ("elastic", "radial"):
        assert ((grey < 108) != mask).sum() < 5 < (mask != photo.masks["Spalling"]).sum()
    else:
        assert grey[mask].mean() < grey[~mask].mean() - 60


def test_calibration_lowers_the_threshold_of_a_shy_model(darkness_model):
    (shift,) = best_shifts(load_photo_model(darkness_model(level=40 / 255 - 0.6 / 20)), [dark_square()])
    assert shift == 0.75  # the first step past the logit of -0.6


def test_evaluate_pools_pixels_and_averages_photos(cli, tmp_path, darkness_model):
    write_photo(tmp_path / "set", "found", dark_square())
    missed = dark_square(side=12).masks
    write_photo(
        tmp_path / "set",
        "missed",
        LabelledPhoto(dark_square(side=0).image, missed | {"Rust": missed["Spalling"]}),
    )
    result = cli("evaluate", "defects", "set", "--model", darkness_model(), "-o", "scores", "--json")
    summary = json.loads(result.stdout)
    row = summary["classes"]["Spalling"]
    assert (row["iou"], row["precision"], row["recall"], row["image_iou"]) == (0.8, 1, 0.8, 0.5)
    assert 0 < row["iou_fall"] < 1
    assert summary["not_predicted"] == ["Rust"]
    with (tmp_path / "scores" / "perturbations.csv").open() as file:
        assert {row["condition"] for row in csv.DictReader(file)} == {"clean", *PERTURBATIONS}


def test_the_losses_ignore_what_is_not_labelled():
    torch = pytest.importorskip("torch")
    from infra_gis.learn.losses import paper_loss, partial_loss

    logits, whole = torch.zeros(2, 2, 16, 16, requires_grad=True), torch.zeros(2, 2, requires_grad=True)
    targets, known = torch.zeros(2, 2, 16, 16), torch.zeros(2, 2, 16, 16)
    targets[:, 0, :8], known[:, 0] = 1, 1
    for loss in (partial_loss(logits, targets, known), paper_loss(logits, whole, targets, known)):
        (slope,) = torch.autograd.grad(loss, logits, retain_graph=True)
        assert slope[:, 0, :8].max() < 0 < slope[:, 0, 8:].min()
        assert not slope[:, 1].any()
    assert torch.autograd.grad(loss, whole)[0].sign().tolist() == [[-1, 0], [-1, 0]]


@pytest.fixture
def squares(tmp_path):
    for index in range(10):
        write_photo(tmp_path / "set", str(index), dark_square(4 + 3 * index))
    return tmp_path / "set"


def test_training_learns_resumes_and_exports(tmp_path, squares, monkeypatch):
    pytest.importorskip("torch")
    from infra_gis.learn import photo_export

    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setitem(PRESETS, "default", Preset(1e-2, ((6, 64),), lambda _: 60))
    monkeypatch.setattr(photo_export, "RANGE_CROPS", 8)
    with monkeypatch.context() as stopped, pytest.raises(KeyboardInterrupt):
        stopped.setattr(photo_export, "export_photo_model", stop)
        train_defects(squares, tmp_path / "model", pretrained=False)
    write_photo(
        tmp_path / "more", "a", LabelledPhoto(dark_square().image, {"Rust": dark_square().masks["Spalling"]})
    )
    with pytest.raises(InfraGisError, match="other classes"):
        train_defects([squares, tmp_path / "more"], tmp_path / "model", pretrained=False)
    monkeypatch.setattr("infra_gis.learn.losses.partial_loss", stop)  # every step is in the checkpoint
    model = train_defects(squares, tmp_path / "model", pretrained=False, thorough=True)
    assert load_photo_model(model)._thorough
    write_photo(tmp_path / "test", "a", dark_square(21, 30))
    scores = evaluate_defects(tmp_path / "test", tmp_path / "scores", model=model, perturbed=False)
    assert scores.rows()["Spalling"]["iou"] > 0.6
    assert "| set | 9 | 1 |" in model.with_suffix(".md").read_text()
    assert sorted(path.name for path in model.parent.iterdir()) == ["defects.md", "defects.onnx"]


def test_a_context_network_is_trained_beside_the_model_and_goes_with_it(tmp_path, squares, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setitem(PRESETS, "default", Preset(1e-2, ((2, 64),), lambda _: 2))
    monkeypatch.setattr("infra_gis.learn.photo_export.RANGE_CROPS", 4)
    monkeypatch.setattr("infra_gis.learn.photo_context.SHAPES", ((2, 56),))
    monkeypatch.setattr("infra_gis.learn.photo_context.SIDE", 56)
    model = load_photo_model(train_defects(squares, tmp_path / "model", context=True, pretrained=False))
    assert [file.name for file in model.files] == ["defects.onnx", "defects.context.onnx"]
    photo = dark_square().image
    assert not np.allclose(model.predict(photo, whole=True), model.predict(photo))
    train_defects(squares, tmp_path / "model", pretrained=False, overwrite=True)
    assert sorted(path.name for path in model.path.parent.iterdir()) == ["defects.md", "defects.onnx"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "rust"}, "mask of Rust"),
        ({"classes": "spaling"}, "'spaling' is no class"),
        ({"shares": [1, 2]}, "--share"),
        ({"preset": "best"}, "--preset"),
    ],
)
def test_training_refuses_before_it_starts(tmp_path, squares, options, message):
    pytest.importorskip("torch")
    with pytest.raises(InfraGisError, match=message):
        train_defects(squares, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()
