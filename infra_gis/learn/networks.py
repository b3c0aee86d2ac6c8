"""Networks that train and run well on a CPU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.body = nn.Sequential(_conv(width, width), *list(_conv(width, width))[:2])

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.body(x))


class LineUNet(nn.Module):
    """A U-Net of dense convolutions for line drawings.

    Nearly all of its work is at a quarter of the resolution or less, where a CPU is limited by arithmetic
    rather than memory; the last layer unfolds to single pixels. Sides must be multiples of 32.
    """

    def __init__(self, channels: int, classes: int, widths: Sequence[int] = (16, 32, 64, 96, 128)):
        super().__init__()
        stem, *deep = widths
        self.stem = _conv(channels, stem, 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(_conv(before, width, 3, 2), *(_Residual(width) for _ in range(blocks)))
            for before, width, blocks in zip(widths, deep, (1, 1, 1, 2), strict=False)
        )
        steps = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.narrow = nn.ModuleList(nn.Conv2d(wide, width, 1) for wide, width in steps)
        self.up = nn.ModuleList(
            _conv(width, width) if width == stem else _Residual(width) for _, width in steps
        )
        self.head = nn.Conv2d(stem, 4 * classes, 3, padding=1)
        nn.init.constant_(self.head.get_parameter("bias"), -3.0)

    def forward(self, image: Tensor) -> Tensor:
        skips = [self.stem(image)]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        x = skips.pop()
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            x = stage(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0))
        return torch.pixel_shuffle(self.head(x), 2)
