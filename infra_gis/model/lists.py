"""Long lists, cut short for a message."""

from __future__ import annotations

from collections.abc import Sequence


def first_of(items: Sequence[str], most: int) -> list[str]:
    """
    >>> first_of(["a", "b", "c"], 2), first_of(["a", "b"], 2)
    (['a', 'b', 'and 1 more'], ['a', 'b'])
    """
    return [*items[:most], f"and {len(items) - most:,} more"] if len(items) > most else list(items)


def some_names(names: Sequence[str], most: int = 3) -> str:
    """
    >>> some_names(["a", "b", "c", "d"])
    'a, b, c and 1 more'
    """
    shown = first_of(names, most)
    return " ".join([", ".join(shown[:most]), *shown[most:]])
