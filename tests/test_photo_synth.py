"""The generators of labelled photos."""

import cv2
import numpy as np
import pytest

from infra_gis.errors import InfraGisError
from infra_gis.io.photo_set import open_photo_set, write_photo
from infra_gis.jobs.synth_defects import generate_defects
from infra_gis.model.labelled import LabelledPhoto
from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces import Sources, make_photo
from infra_gis.synth.surfaces.cracks import add_cracks
from infra_gis.synth.surfaces.cutouts import CUTOUT, balanced_shares, cut_out
from infra_gis.synth.surfaces.refine import refine_cracks
from infra_gis.synth.surfaces.surface import Surface


def box(top, bottom, left, right, size=128):
    mask = np.zeros((size, size), bool)
    mask[top:bottom, left:right] = True
    return mask


def spalled():
    spall, bar = box(40, 80, 40, 90), box(58, 62, 45, 85)
    return LabelledPhoto(
        np.dstack([150 - 70 * spall] * 3).astype(np.uint8), {"Spalling": spall, "ExposedRebars": bar}
    )


def test_a_seed_gives_the_same_photo():
    one, again, other = (make_photo("synthcrack", seed, size=96) for seed in (4, 4, 6))
    assert np.array_equal(one.image, again.image)
    assert not np.array_equal(one.image, other.image)


@pytest.mark.parametrize(
    ("kind", "name"), [("synthcrack", "Crack"), ("synthcavity", "Cavity"), ("synthspall", "Spalling")]
)
def test_most_photos_hold_their_subject_and_only_odd_ones_weathering(kind, name):
    photos = [make_photo(kind, seed, size=128) for seed in range(30)]
    assert sum(photo.masks[name].any() for photo in photos) >= 20
    assert not any(photo.masks["Weathering"].any() for photo in photos[::2])
    assert sum(photo.masks["Weathering"].any() for photo in photos[1::2]) >= 10


@pytest.mark.parametrize("seed", range(8))
def test_a_crack_is_dark_where_its_mask_is(seed, monkeypatch):
    monkeypatch.setattr("infra_gis.synth.surfaces.cracks._stain", lambda *_: None)
    surface = Surface(np.full((3, 128, 128), 0.6, np.float32), np.zeros((128, 128), np.float32))
    add_cracks(Dice(seed), surface)
    grey, mask = surface.albedo.mean(axis=0), surface.masks["Crack"]
    beside = (cv2.dilate(mask.view(np.uint8), np.ones((5, 5))) > 0) & ~mask
    assert grey[mask].mean() < 0.93 * grey[beside].mean()


def test_a_background_leaves_unknown_what_it_does_not_label():
    plain = LabelledPhoto(np.full((96, 96, 3), 140, np.uint8), {"Crack": np.zeros((96, 96), bool)})
    sources = Sources([[lambda: plain]])
    photos = [make_photo("synthcrack", seed, size=96, sources=sources) for seed in range(12)]
    assert all(photo.known("Crack").all() for photo in photos)
    assert 0 < sum(photo.known("Spalling").any() for photo in photos) < 12


def test_reinforcement_is_cut_out_with_its_dilated_host():
    (shape,) = cut_out(spalled(), "ExposedRebars")
    assert shape.masks["Spalling"].sum() == 40 * 50
    assert shape.masks[CUTOUT].shape == (40 + 29, 50 + 29)


def test_the_rarer_a_class_the_more_samples_it_gets():
    shares = balanced_shares({"Rust": [100] * 90, "Wetspot": [100] * 20, "Rockpocket": [100] * 10})
    assert shares["Rockpocket"] / shares["Wetspot"] == pytest.approx((40 - 10) / (40 - 20))
    assert 0 < shares["Rust"] < shares["Wetspot"]


def test_refinement_finds_a_crack_across_a_shadow():
    crack = box(63, 66, 5, 123)
    grey = (170 + np.random.default_rng(0).normal(0, 4, crack.shape)) * np.where(
        box(0, 128, 70, 128), 0.45, 1
    )
    fine = refine_cracks(
        np.dstack([grey * np.where(crack, 0.4, 1)] * 3).astype(np.uint8), box(45, 85, 0, 128)
    )
    assert (fine & crack).sum() / (fine | crack).sum() > 0.8
    assert not refine_cracks(np.full((128, 128, 3), 90, np.uint8), box(45, 85, 0, 128)).any()


def test_daclonsynth_pastes_only_from_the_train_split(tmp_path):
    write_photo(tmp_path / "real", "train/a", spalled())
    write_photo(
        tmp_path / "real", "test/b", LabelledPhoto(spalled().image, {"Rockpocket": box(9, 99, 9, 99)})
    )
    generate_defects(tmp_path / "out", kind="daclonsynth", real=tmp_path / "real", count=8, size=96)
    made = open_photo_set(tmp_path / "out")
    assert all(made.read(stem).masks["Spalling"].any() for stem in made.images)
    assert "Rockpocket" not in made.marked(list(made.images))


def test_finecrack_narrows_a_coarse_mask(tmp_path):
    image = np.dstack([160 - 110 * box(63, 66, 5, 123)] * 3).astype(np.uint8)
    write_photo(tmp_path / "real", "test/a", LabelledPhoto(image, {"Crack": box(45, 85, 0, 128)}))
    generate_defects(tmp_path / "out", kind="finecrack", real=tmp_path / "real")
    assert open_photo_set(tmp_path / "out").read("test/a").masks["Crack"].sum() == pytest.approx(
        3 * 118, rel=0.1
    )


def test_overwriting_leaves_no_old_mask_and_spares_a_users_set(tmp_path):
    generate_defects(tmp_path / "set", kind="synthspall", count=6, size=64)
    generate_defects(tmp_path / "set", kind="synthcavity", count=3, size=64, overwrite=True)
    assert len(open_photo_set(tmp_path / "set").images) == 3
    assert not list((tmp_path / "set").rglob("*Spalling*"))
    write_photo(tmp_path / "mine", "a", spalled())
    with pytest.raises(InfraGisError, match="would be lost"):
        generate_defects(tmp_path / "mine", count=1, overwrite=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kind": "cracks"}, "none of"), ({"size": 9}, "--size"), ({"kind": "daclonsynth"}, "--real")],
)
def test_bad_options_are_named(tmp_path, options, message):
    with pytest.raises(InfraGisError, match=message):
        generate_defects(tmp_path / "out", **options)
