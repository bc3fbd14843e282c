"""One column's cells as the states of a variable."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

import numpy as np

from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import DataError, listing, suggestion
from pgm_widgets.io.data.dataset import MISSING, ColumnReport, Role
from pgm_widgets.io.data.intervals import cuts_of
from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.kernels.counting import Codes

if TYPE_CHECKING:
    import pandas as pd

MAX_CODED_STATES = 32_767
# Past these numbers of distinct values, states are not taken from the data unasked.
MAX_LABELS, MAX_WHOLE_NUMBERS, MAX_FRACTIONS = 200, 32, 12
# From this many rows on, a column that never repeats a value is no variable.
_IDENTIFIER_ROWS = 16
# Shuffled serial numbers take up at least one in so many numbers of their range.
_SPARSEST = 2

_BLANKS = frozenset(["", "?"])
_MARKERS = frozenset(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "\\N"])
_TRUTH_STATES = (("no", "yes"), ("0", "1"))
_WHOLE_DECIMAL = re.compile(r"(-?\d+)\.0+")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def folded(text: str) -> str:
    return normalize("NFC", " ".join(text.split())).casefold()


def _tidy(label: str) -> str:
    """Without stray spaces, or the ".0" that a whole number gets beside a missing one."""
    label = normalize("NFC", " ".join(label.split()))
    return whole[1] if (whole := _WHOLE_DECIMAL.fullmatch(label)) else label


def _loose(label: str) -> str:
    """What spellings of one state have in common."""
    label = folded(label)
    return label.rstrip("0").rstrip(".") if "." in label and _DECIMAL.fullmatch(label) else label


def _grouped(labels: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[_loose(label)].append(label)
    return groups


def _natural_key(label: str) -> tuple[Any, ...]:
    if _DECIMAL.fullmatch(label):
        return (0, float(label), label)
    pieces = re.split(r"([0-9]{1,18})", label.casefold())
    return (1, [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], label)


def _as_numbers(values: "pd.Index[Any]") -> Floats:
    import pandas as pd

    return np.array(pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan))


class Column:
    """A column as its distinct `values`, and the position among them of each cell (-1: none)."""

    def __init__(self, name: str, cells: "pd.Series[Any]") -> None:
        import pandas as pd

        self.name, self._rows = name, cells.index
        # A categorical's categories count as declared: their order and spelling are meant.
        self.is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        if self.is_categorical:
            self._positions, self._values = cells.array.codes, cells.array.categories
            return
        try:
            self._positions, self._values = pd.factorize(cells)
        except TypeError:
            raise DataError(f"The column {name!r} must hold one label in each cell.") from None

    @cached_property
    def _labels(self) -> list[str]:
        return list(map(str, self._values.to_numpy() if self._is_float else self._values.tolist()))

    @property
    def _is_float(self) -> bool:
        return self._values.dtype.kind == "f"

    @cached_property
    def _numbers(self) -> Floats:
        """Each distinct value as a number, or NaN."""
        if self._values.dtype.kind in "fiu":
            return _as_numbers(self._values)
        text = self._values.astype(str).str.strip()
        # "1,200" could as well be a thousand and more, and so could "1.200" beside "7,5".
        decimal = text.str.fullmatch(r"-?\d+,\d+") & ~text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
        if decimal.any() and not text.str.contains(".", regex=False).any():
            text = text.str.replace(",", ".")
        return _as_numbers(text)

    def _words(self) -> list[tuple[int, str]]:
        """The values that are no numbers, each with its position."""
        positions = np.flatnonzero(np.isnan(self._numbers))
        return list(zip(positions.tolist(), map(str, self._values[positions]), strict=True))

    def _first_word(self) -> tuple[int, str] | None:
        gaps = _BLANKS | _MARKERS
        return next((word for word in self._words() if word[1].strip() not in gaps), None)

    def error(self, position: int, reason: str) -> DataError:
        """An error at the first cell that holds the value at `position`."""
        row = self._rows[int(np.argmax(self._positions == position))]
        return DataError(f"Row {row}, column {self.name!r}: {reason}")

    def numbers(self) -> Floats:
        """A number per row, NaN where the cell is missing."""
        if word := self._first_word():
            hint = " Leave out separators of thousands." if re.search(r"\d,\d", word[1]) else ""
            raise self.error(word[0], f"{word[1]!r} is not a number.{hint}")
        return np.append(self._numbers, np.nan)[self._positions]

    @property
    def is_identifier(self) -> bool:
        """Whether it holds names or serial numbers, none of them twice."""
        rows = len(self._positions)
        if len(self._values) != rows or rows < _IDENTIFIER_ROWS or self.is_categorical:
            return False
        numbers = self._numbers
        # Incomes never repeat either, but they neither rise row by row nor fill their range.
        is_serial = (np.diff(numbers) > 0).all() or numbers.max() < numbers.min() + _SPARSEST * rows
        return bool(np.isnan(numbers).all() or (is_serial and (numbers == numbers.round()).all()))

    @property
    def holds_counts(self) -> bool:
        """Whether every value is a whole number from 0 up, and some are not 1."""
        numbers = self._numbers
        return bool((numbers == np.abs(numbers).round()).all() and (numbers != 1).any())

    @property
    def is_continuous(self) -> bool:
        """Whether it holds more distinct numbers than a variable has states."""
        if len(self._values) <= (MAX_LABELS if self.is_categorical else MAX_FRACTIONS):
            return False
        numbers = np.unique(self._numbers[~np.isnan(self._numbers)])
        most = MAX_WHOLE_NUMBERS if (numbers == numbers.round()).all() else MAX_FRACTIONS
        return len(numbers) > most

    def found_states(self) -> States:
        """The states that the cells show, in natural order or a categorical's own."""
        if len(self._values) > MAX_LABELS or self.is_identifier:
            raise DataError(
                f"The column {self.name!r} has {len(self._values):,} different values, such as "
                f"{str(self._values[0])!r}: too many to take as states. Leave it out with "
                f"columns=[...], or declare its states with states={{{self.name!r}: [...]}}."
            )
        gaps = _BLANKS if self.is_categorical else _BLANKS | _MARKERS
        tidied = map(
            str.strip if self.is_categorical and not self._is_float else _tidy, self._labels
        )
        labels = [label for label in dict.fromkeys(tidied) if label not in gaps]
        if not labels:
            raise DataError(f"The column {self.name!r} is empty. Declare its states, or drop it.")
        if self.is_categorical:
            return tuple(labels)
        labels.sort(key=_natural_key)
        for alike in _grouped(labels).values():
            if alike[1:]:
                raise DataError(
                    f"The column {self.name!r} has {listing(map(repr, alike))}, which differ only "
                    "in case or spelling. Declare its states, in the model or with "
                    f"states={{{self.name!r}: [...]}}: list each of them if they are different "
                    "states, or one of them if they are the same."
                )
        return tuple(labels)

    def coded(self, variable: str, states: States) -> tuple[Codes, ColumnReport]:
        """The index of each cell's state, and what was done to get it."""
        if len(states) > MAX_CODED_STATES:
            raise DataError(f"Data can hold {MAX_CODED_STATES:,} states; {variable} has more.")
        # The last entry serves the cells that have no value.
        table = np.full(len(self._values) + 1, MISSING, np.int16)
        words: Iterable[tuple[int, str]]
        if cuts := cuts_of(states):
            table[:-1] = np.searchsorted(cuts, self._numbers, side="right")
            words = self._words()
        else:
            words = enumerate(self._labels)
        exact = {state: code for code, state in enumerate(states)}
        alike = _grouped(states)
        for false, true in _TRUTH_STATES:
            if alike.keys() == {false, true}:
                alike |= {"false": alike[false], "true": alike[true]}
        read_as: dict[str, str | None] = {}
        for position, label in words:
            if label in exact:
                table[position] = exact[label]
                continue
            tidy = _tidy(label)
            near = [own for own in (label.strip(), tidy) if own in exact]
            matches = near[:1] or alike.get(_loose(label), [])
            if len(matches) != 1 and tidy not in _BLANKS | _MARKERS:
                if not self.is_categorical or (self._positions == position).any():
                    raise self.error(position, _mismatch(variable, states, label, matches))
                continue
            state = matches[0] if len(matches) == 1 else None
            table[position] = MISSING if state is None else exact[state]
            if tidy:
                read_as[label] = state
        unchanged = np.array_equal(table[:-1], np.arange(len(table) - 1))
        codes = self._positions if unchanged else table[self._positions]
        missing = int(np.count_nonzero(codes == MISSING))
        role: Role = "hidden" if 0 < missing == len(codes) else "variable"
        return codes, ColumnReport(variable, role, states, missing, read_as, cuts)


def _mismatch(variable: str, states: States, label: str, matches: list[str]) -> str:
    if matches:
        return f"{label!r} could be {listing(map(repr, matches), 'or')}."
    return f"{variable} has no state {label!r}.{suggestion(label, states)}"
