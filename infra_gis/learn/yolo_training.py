"""Training YOLOv8 with ultralytics' trainer and the settings of Faltin et al."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import torch

from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.learn.yolo import build_yolo, offline_ultralytics, save_yolo

PAPER_SETTINGS: dict[str, Any] = {
    "imgsz": 1024,
    "batch": 32,
    "epochs": 1000,
    "patience": 100,
    **{"hsv_h": 0.015, "hsv_s": 0.7, "hsv_v": 0.4},
    **{"translate": 0.1, "scale": 0.5, "fliplr": 0.5, "mosaic": 1.0},
}
"""Section 4.2 and Table 5, under ultralytics' names. The paper gives no limit to the epochs."""

CPU_BATCH = 4
"""Images. These take 8 GB, so 32 fit no laptop. Ultralytics sums the gradients of 64 either way."""

SCORE = "metrics/mAP50-95(B)"

Epoch = dict[str, float]


def train_yolo(
    folder: Path,
    target: Path,
    start: Any,
    settings: Mapping[str, Any],
    report: Callable[[Epoch], None],
) -> None:
    """Train on ``train`` and ``val`` in a scratch folder, and keep the best network so far in ``target``.

    Parameters
    ----------
    start
        The size of an untrained network, or a trained one.
    settings
        Replace the paper's, under ultralytics' names.
    report
        Gets the loss and the validation scores of each epoch.
    """
    gpu = torch.cuda.is_available()
    chosen = PAPER_SETTINGS | ({} if gpu else {"batch": CPU_BATCH}) | dict(settings)
    # Ultralytics tests its other kind of mixed precision on a model that it downloads.
    chosen["amp"] = "bf16" if gpu and torch.cuda.is_bf16_supported(including_emulation=False) else False
    chosen |= {"model": "yolov8.yaml", "data": str(folder), "save_dir": str(folder / "run"), "plots": False}
    with offline_ultralytics():
        from ultralytics.models.yolo.detect import DetectionTrainer
        from ultralytics.utils.callbacks import get_default_callbacks

        class Trainer(DetectionTrainer):
            def run_callbacks(self, event: str) -> None:
                """None runs, since they send telemetry and upload runs to tracking services."""
                self.callbacks = get_default_callbacks()

            def get_dataset(self) -> dict[str, Any]:
                """Without ultralytics' check of it, which downloads a font."""
                names = dict(enumerate(PAPER_TEMPLATES))
                splits = {split: str(folder / split / "images") for split in ("train", "val")}
                return splits | {"names": names, "nc": len(names), "channels": 3}

            def setup_model(self) -> None:
                if isinstance(start, str):
                    self.model = build_yolo(start, len(PAPER_TEMPLATES))
                else:
                    self.model = self.get_model(start.yaml, start, verbose=False)

            def save_model(self) -> bool:
                if self.fitness == self.best_fitness:
                    save_yolo(self.ema.ema, self.args.imgsz, target)
                scores = {"map_50": self.metrics["metrics/mAP50(B)"], "map_50_95": self.metrics[SCORE]}
                scores["loss"] = sum(self.label_loss_items(self.tloss).values())
                report({"epoch": self.epoch + 1} | {key: round(value, 4) for key, value in scores.items()})
                return True

            def final_eval(self) -> None:
                """Each epoch has been scored."""

        cv2.setNumThreads(0)  # its threads do not survive the loader's forks
        Trainer(overrides=chosen).train()
