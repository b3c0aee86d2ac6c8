"""The sizes and switches of a network, as its file records them."""

from __future__ import annotations

from dataclasses import dataclass

CLASSES = ("intact", "crack", "pothole")

PARTS = ("fusion", "attention", "gradientconv", "edgeconv", "global", "colour-gradient", "resampling")
"""What can be left out. Without the first five it is the paper's baseline, and without all PointNet++."""

LOSSES = ("ce", "weighted", "focal", "ldam", "iou")


@dataclass(frozen=True)
class Design:
    """
    Attributes
    ----------
    width
        Channels of the first layer. Each later one has twice as many.
    points
        Drawn from a block at a time.
    neighbours
        In each group of a set abstraction.
    side
        Metres across a block.
    steepness, boost
        The paper's k and beta of the re-sampling.
    kinds
        The distress that it was shown. Any other is not looked for.
    """

    width: int
    points: int
    neighbours: int
    side: float
    without: tuple[str, ...] = ()
    steepness: float = 15.0
    boost: float = 5.0
    kinds: tuple[str, ...] = CLASSES[1:]

    def has(self, part: str) -> bool:
        return part not in self.without

    def check(self) -> None:
        """Raise ValueError unless it is one of ``DESIGNS``, with switches that exist."""
        if strange := [part for part in self.without if part not in PARTS]:
            raise ValueError(f"--without: {strange[0]!r} is none of {', '.join(PARTS)}")
        if not (0 < self.steepness <= 1000 and 0 <= self.boost <= 1000):
            raise ValueError("give a --steepness over 0 and a --boost of 0 or more, each at most 1000")
        sized = Design(self.width, self.points, self.neighbours, self.side) in DESIGNS.values()
        if not sized or not set(self.kinds) <= set(CLASSES[1:]):
            raise ValueError("the design is unknown")


DESIGNS = {"default": Design(16, 8192, 16, 0.8), "paper": Design(76, 102_400, 32, 2.8)}
"""The first trains on a CPU. The second has the paper's points and about its 3.9 M weights."""
