"""What the writers share: numbers that read back exactly, and names that a format allows."""

import re
from collections.abc import Iterable

from pgm_widgets.core.errors import listing
from pgm_widgets.kernels.arrays import Floats


def written_rows(table: Floats, separator: str = " ") -> list[str]:
    """A line per row, each number with the fewest digits that read back to the same double."""
    rows = table.reshape(-1, table.shape[-1] if table.ndim else 1).tolist()
    return [separator.join(map(repr, row)) for row in rows]


def identifiers(names: Iterable[str], legal: re.Pattern[str], illegal: str) -> dict[str, str]:
    """A distinct identifier that matches `legal` for each name, with `illegal` letters replaced.

    >>> identifiers(["a b", "a_b", "<5"], re.compile("[a-z][a-z0-9_]*"), "[^a-z0-9]")
    {'a b': 'a_b_2', 'a_b': 'a_b', '<5': 'x_5'}
    """
    chosen = {name: name if legal.fullmatch(name) else "" for name in names}
    taken = dict.fromkeys(chosen.values(), 1)
    for name in [name for name, identifier in chosen.items() if not identifier]:
        stem = re.sub(illegal, "_", name)
        identifier = stem = stem if legal.fullmatch(stem) else f"x{stem}"
        while identifier in taken:
            taken[stem] += 1
            identifier = f"{stem}_{taken[stem]}"
        chosen[name], taken[identifier] = identifier, 1
    return chosen


def renaming_notes(*chosen: dict[str, str]) -> list[str]:
    """A note on the names that `identifiers` replaced, if there are any."""
    pairs = {
        f"{name!r} as {own}": None for ids in chosen for name, own in ids.items() if name != own
    }
    if not pairs:
        return []
    return [f"Other programs will know {listing(pairs)}; pgm_widgets reads the names back."]
