"""Putting the paper's pipeline for sections together from a user's options."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from infra_gis.errors import UsageError
from infra_gis.extras import require_extra
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.jobs.output import PathLike
from infra_gis.sections import CLASSES

if TYPE_CHECKING:
    from infra_gis.sections.paper_pipeline import PaperPipeline

DETECTOR_SUFFIXES = (".safetensors", ".pt", ".pth")


def is_detector(model: PathLike | None) -> bool:
    return Path(model or "").suffix.lower() in DETECTOR_SUFFIXES


def paper_note(model: PathLike | None) -> str:
    """What a report says about the method."""
    steps = "YOLOv8 and SAM" if is_detector(model) else "the default network, since --model names no detector"
    return f"The paper's method fits outlines from {steps}. It reads no printed dimension."


def load_paper_pipeline(
    method: str, model: PathLike | None, sam: PathLike | None, loss: str | None
) -> PaperPipeline | None:
    """The pipeline that the options ask for; None for the default method."""
    if method != "paper":
        if sam or loss or is_detector(model):
            given = "--sam" if sam else "--loss" if loss else f"--model {model}"
            raise UsageError(f"{given}: is for the paper's method; add --method paper")
        return None
    from infra_gis.sections import paper_pipeline as stage  # SciPy is slow to import
    from infra_gis.sections.paper import LOSSES

    if (loss := (loss or "ciou").lower()) not in LOSSES:
        raise UsageError(f"--loss {loss}: give one of {', '.join(LOSSES)}")
    if not (model and is_detector(model)):
        if sam:
            raise UsageError(
                "--sam needs boxes; give --model a detector from `train sections --method paper`"
            )
        predict = load_predictor(Path(model or SECTION_WEIGHTS), CLASSES)
        return stage.PaperPipeline(partial(stage.traced_girders, predict), loss)
    require_extra("paper", "ultralytics", "segment_anything", "torch", "safetensors", "huggingface_hub")
    from infra_gis.learn.sam import Segmenter
    from infra_gis.learn.yolo import Detector

    find = partial(stage.detected_girders, Detector.load(Path(model)), Segmenter(Path(sam) if sam else None))
    return stage.PaperPipeline(find, loss, (stage.UNCHECKED,))
