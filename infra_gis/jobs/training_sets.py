"""Which photos a network trains on and which are held out, and the card that records it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from infra_gis.errors import InputError
from infra_gis.io.photo_set import VALIDATION, PhotoSet

HELD_OUT = 40
"""Photos, at most a tenth of a set, that are kept for validation when the set has no split for it."""

RUN = 5
"""Neighbours by name often show the same spot, so they are held out together. A set's end alone is often of
one site, which would set the thresholds for all."""


@dataclass(frozen=True)
class Part:
    photos: PhotoSet
    trained: list[str]
    held: list[str]


def _divide(photos: PhotoSet) -> Part:
    trained, held = photos.trainable(), photos.split(*VALIDATION)
    if not trained:
        raise InputError(
            f"{photos.folder}: has only validation or test photos; give a set with a train split"
        )
    if not held and (count := min(HELD_OUT, len(trained) // 10)):
        gap = len(trained) // -(-count // RUN)
        held = [trained[-1 - number // RUN * gap - number % RUN] for number in reversed(range(count))]
        trained = [stem for stem in trained if stem not in held]
    return Part(photos, trained, held)


def _prefer_real(parts: list[Part]) -> list[Part]:
    """Thresholds are for real photos, so generated ones are held out only when no real one is."""
    real = [part.photos.generator in (None, "finecrack") for part in parts]
    if not any(part.held for part in compress(parts, real)):
        return parts
    return [
        part if kept else Part(part.photos, part.photos.trainable(), [])
        for part, kept in zip(parts, real, strict=True)
    ]


def divide_sets(sets: Sequence[PhotoSet]) -> list[Part]:
    return _prefer_real([_divide(photos) for photos in sets])


def model_card(
    parts: Sequence[Part], shares: Sequence[float], facts: dict[str, str], scores: dict[str, float]
) -> str:
    lines = ["# Defect network", "", *(f"- {name}: {fact}" for name, fact in facts.items())]
    lines += ["", "| Set | Trained on | Held out | Share | Credit |", "|---|---|---|---|---|"]
    for part, share in zip(parts, shares, strict=True):
        cells = (
            part.photos.folder.resolve().name,
            len(part.trained),
            len(part.held),
            f"{share / sum(shares):.0%}",
        )
        lines.append(f"| {' | '.join(map(str, cells))} | {' '.join((part.photos.credit or '').split())} |")
    lines += ["", "IoU, pooled over the held-out photos. They also set the thresholds, so test on others."]
    lines += [
        "",
        "| Class | IoU |",
        "|---|---|",
        *(f"| {name} | {iou:.3f} |" for name, iou in scores.items()),
    ]
    return "\n".join(lines) + "\n"
