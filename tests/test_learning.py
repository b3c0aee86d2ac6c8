"""The generator, and the way from it through training to a score."""

import csv
import json
from functools import partial

import numpy as np
import pytest

import infra_gis
from infra_gis.errors import InputError
from infra_gis.inference.segmenter import load_predictor
from infra_gis.io.mask_set import MaskSet
from infra_gis.sections import CLASSES
from infra_gis.synth.drawings import PLATE, make_drawing
from infra_gis.synth.drawings.steel import widened


def test_a_seed_gives_the_same_drawing():
    one, again, other = make_drawing(7), make_drawing(7), make_drawing(8)
    assert one.pdf == again.pdf != other.pdf
    assert np.array_equal(one.image, again.image)


@pytest.mark.parametrize("seed", range(40))
def test_masks_cover_the_true_outlines(seed):
    drawing = make_drawing(seed)
    area = sum(widened(outline, PLATE * outline.envelope.area**0.5).area for outline in drawing.outlines)
    assert drawing.masks()[0].sum() / 255 == pytest.approx(area, rel=0.01)


def test_evaluate_scores_a_generated_set(cli, tmp_path):
    assert cli("synth", "sections", "--test", "--count", 6, "--seed", 800_000, "-o", "set").returncode == 0
    summary = json.loads(cli("evaluate", "sections", "set", "-o", "scores", "--json").stdout)["groups"]["all"]
    with (tmp_path / "scores" / "errors.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == summary["sections"] >= 6
    assert summary["right_family_and_webs"] >= 0.7 * summary["sections"]
    assert summary["median_cm"] < 1


def test_training_learns_resumes_and_exports(tmp_path):
    torch = pytest.importorskip("torch")
    from infra_gis.learn.drawing_batches import drawing_batches
    from infra_gis.learn.loop import Recipe, train
    from infra_gis.learn.losses import mask_loss
    from infra_gis.learn.networks import LineUNet

    images = MaskSet(infra_gis.generate_drawings(tmp_path / "set", count=10), CLASSES)
    batches, losses = partial(drawing_batches, images.read, images.stems(), 0), {}
    torch.manual_seed(0)
    for steps in (6, 24):
        network, seen = LineUNet(1, 2, (16, 16, 16)), {}
        train(
            network,
            batches,
            mask_loss,
            Recipe(steps, 1e-2, warm_up=2),
            tmp_path / "state.pt",
            seen.__setitem__,
        )
        assert not set(seen) & set(losses)
        losses |= seen
    assert list(losses) == list(range(1, 25))
    assert np.mean([losses[step] for step in range(19, 25)]) < np.mean([losses[step] for step in range(1, 7)])

    model = infra_gis.train_sections(tmp_path / "set", tmp_path / "model", steps=2)
    assert load_predictor(model, CLASSES)(np.zeros((50, 70), np.float32)).shape == (2, 50, 70)
    assert "9 images" in model.with_suffix(".md").read_text()
    with pytest.raises(InputError, match="does not predict crack"):
        load_predictor(model, ["crack"])
