"""Names for states that a file gives as numbers or intervals."""

from collections.abc import Sequence
from itertools import pairwise
from math import inf


def state_names(labels: Sequence[str], levels: Sequence[float]) -> list[str]:
    """`labels`, with each blank one named by its number, its interval or else its position.

    >>> state_names(["", "mild", ""], [-inf, 0, 2.5, inf]), state_names(["", ""], [])
    (['< 0', 'mild', '>= 2.5'], ['0', '1'])
    """
    if len(levels) == len(labels) + 1:
        spare = [_interval(*sorted(ends)) for ends in pairwise(levels)]
    elif len(levels) == len(labels):
        spare = [f"{level:.12g}" for level in levels]
    else:
        spare = [str(position) for position in range(len(labels))]
    return [label or other for label, other in zip(labels, spare, strict=True)]


def _interval(low: float, high: float) -> str:
    if low == high:
        return f"{low:.12g}"
    if low == -inf:
        return f"< {high:.12g}"
    return f">= {low:.12g}" if high == inf else f"{low:.12g} to {high:.12g}"
