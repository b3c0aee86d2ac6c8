"""Columns of equal length that are chosen from and joined together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np


class Table:
    """A dataclass of arrays with a row for each of the same things."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])}
        )
