"""One column's cells as a variable: its labels, its numbers, or intervals of those."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from pgm_widgets.core.arrays import Codes, Floats
from pgm_widgets.core.cells import (
    BLANKS,
    DECIMAL,
    MISSING_WORDS,
    StateReader,
    cuts_of,
    grouped_by_spelling,
    is_missing,
    tidied,
)
from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import DataError, UnknownName, listing
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.levels import cells_of
from pgm_widgets.io.data.dataset import MISSING, ColumnReport, FileNotes, Role

MAX_CODED_STATES = 32_767
# Past these numbers of distinct values, states are not taken from the data unasked.
MAX_LABELS, MAX_WHOLE_NUMBERS, MAX_FRACTIONS = 200, 32, 12
# Past this number, fractions look measured, though they may still be too few to be taken so.
_FEW_FRACTIONS = 6
# From this many rows on, a column that never repeats a value is no variable.
_IDENTIFIER_ROWS = 16
# Shuffled serial numbers take up at least one in so many numbers of their range.
_SPARSEST = 2
# A column of numbers with a slip or two is still one of numbers; past this share of words, of text.
_MOST_SLIPS, _SLIPS_SHARE = 3, 0.1
# As in "id", "patient_id", "Case ID" and "userId", but not "acid".
_IDENTIFIER_HEADER = re.compile(r"(?i:(^|[\W_])id$|^id[\W_])|[a-z]I[Dd]$")
_GROUPED_NUMBER = re.compile(r"-?\d{1,3}([,.'\s]\d{3})+([.,]\d+)?")
# Dates, times of day, and codes such as telephone numbers.
_JOINED_NUMBERS = re.compile(r"\d[-/:]\d|^\d\d?\.\d\d?\.\d\d")

TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计")
UNCALCULATED = "#FORMULA with no stored value"
_SPREADSHEET_ERROR = re.compile(rf"#(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|#NAME\?|{UNCALCULATED}")


def _natural_key(label: str) -> tuple[Any, ...]:
    if DECIMAL.fullmatch(label):
        return (0, float(label), label)
    pieces = re.split(r"([0-9]{1,18})", label.casefold())
    return (1, [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], label)


def _as_numbers(values: "pd.Index[Any]") -> Floats:
    import pyarrow as pa

    if values.dtype.kind == "f" and values.dtype.itemsize < 8:
        # By way of its digits, since a float32 0.7 would widen to 0.69999999.
        digits = pa.array(values.to_numpy(np.float32)).cast(pa.string())
        return digits.cast(pa.float64()).to_numpy()
    numbers = np.array(pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan))
    if values.dtype.kind not in "fiu":
        # pandas reads 17 digits, and counts leading zeros among them.
        found = ~np.isnan(numbers)
        with suppress(pa.ArrowInvalid):
            numbers[found] = pa.array(values[found], pa.string()).cast(pa.float64()).to_numpy()
    return numbers


class Column:
    """A column as its distinct `values`, and the position among them of each cell (-1: none)."""

    def __init__(self, name: str, cells: "pd.Series[Any]") -> None:
        self.name, self._rows, self._cells = name, cells.index, cells
        notes = FileNotes.of(cells)
        # Files are separated by semicolons where a point groups thousands.
        self._has_semicolons = notes is not None and notes.separator == ";"
        # A categorical's categories count as declared: their order and spelling are meant.
        self.is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
        self._floats = cells.to_numpy() if cells.dtype == np.float64 else None

    @cached_property
    def _factorised(self) -> tuple[Any, Any]:
        cells = self._cells
        if self.is_categorical:
            return cells.array.codes, cells.array.categories
        if cells.dtype == np.float16:
            cells = cells.map(lambda half: float(str(np.float16(half))))
        elif cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed"):
            cells = cells.mask(np.fromiter(map(is_missing, cells), bool))
        try:
            return pd.factorize(cells)
        except TypeError:
            raise DataError(f"The column {self.name!r} must hold one label in each cell.") from None

    @property
    def _positions(self) -> Any:
        return self._factorised[0]

    @property
    def _values(self) -> Any:
        return self._factorised[1]

    @cached_property
    def _opens_with_fractions(self) -> bool:
        """Whether its first cells prove it a measurement, which spares sorting out all the rest."""
        if self._floats is None:
            return False
        opening = set(self._floats[: 2 * MAX_FRACTIONS].tolist())
        return sum(number % 1 > 0 for number in opening) > MAX_FRACTIONS

    @cached_property
    def _labels(self) -> list[str]:
        if self._values.dtype.kind == "M" and getattr(self._values, "is_normalized", False):
            return list(map(str, self._values.date))
        return list(map(str, cells_of(self._values)))

    @cached_property
    def _numbers(self) -> Floats:
        """Each distinct value as a number, or NaN."""
        if self._values.dtype.kind in "fiu":
            return _as_numbers(self._values)
        text = self._values.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
        # "1,200" could as well be a thousand and more, and so could "1.200" beside "7,5".
        decimal = text.str.fullmatch(r"-?\d+,\d+") & ~text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
        if decimal.any() and not text.str.contains(".", regex=False).any():
            text = text.str.replace(",", ".")
        return _as_numbers(text)

    def _words(self) -> list[tuple[int, str]]:
        """The values that are no numbers, each with its position."""
        positions = np.flatnonzero(np.isnan(self._numbers))
        return list(zip(positions.tolist(), map(str, self._values[positions]), strict=True))

    def _slips(self) -> list[tuple[int, str]]:
        """The values that are neither numbers nor missing."""
        return [word for word in self._words() if word[1].strip() not in MISSING_WORDS]

    def _check_points(self, are_counts: bool = False) -> None:
        """Refuse "1.200" where it could be a thousand and more."""
        if self._values.dtype.kind in "fiu":
            return
        text = self._values.astype(str).str.strip()[~np.isnan(self._numbers)]
        pointed = text[text.str.contains(".", regex=False)]
        if not (len(pointed) and pointed.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}").all()):
            return
        # Whatever writes 850 without decimals would write 1.2 without zeros.
        is_mixed = len(pointed) < len(text)
        is_padded = pointed.str.endswith("0").any()
        if (is_mixed and is_padded) or (self._has_semicolons and (is_mixed or are_counts)):
            position = [label.strip() for label in self._labels].index(pointed[0])
            raise self.error(
                position,
                f"{pointed[0]!r} could be {pointed[0].replace('.', '')} or {float(pointed[0])}. "
                "Leave out separators of thousands, or write a fourth decimal.",
            )

    def error(self, position: int, reason: str) -> DataError:
        """An error at the first cell that holds the value at `position`."""
        row = self._rows[int(np.argmax(self._positions == position))]
        return DataError(f"Row {row}, column {self.name!r}: {reason}")

    def numbers(self, are_counts: bool = False) -> Floats:
        """A number per row, NaN where the cell is missing."""
        if self._floats is not None:
            return self._floats
        for position, word in self._slips():
            if self.is_categorical and not (self._positions == position).any():
                continue
            is_grouped = re.search(r"\d[,.'\s]\d{3}|^\d+,\d+$", word)
            hint = " Leave out separators of thousands." if is_grouped else ""
            raise self.error(position, f"{word!r} is not a number.{hint}")
        self._check_points(are_counts)
        return np.append(self._numbers, np.nan)[self._positions]

    def measured(self, variable: str) -> tuple[Floats, ColumnReport]:
        """The cells as a continuous variable, and what was done to get them."""
        numbers, missing = self.numbers(), 0
        read_as: dict[str, str | None] = {}
        if not np.isfinite(numbers).all():
            for position in np.flatnonzero(np.isinf(self._numbers)).tolist():
                raise self.error(position, f"{self._labels[position]!r} is not a finite number.")
            missing = int(np.isnan(numbers).sum())
            read_as = {word: None for _, word in self._words() if word.strip()}
        role: Role = "hidden" if 0 < missing == len(numbers) else "variable"
        return numbers, ColumnReport(variable, role, (), missing, read_as, is_continuous=True)

    @cached_property
    def _is_text(self) -> bool:
        # Numbers that are written in another way, as in "1 200", are no words.
        words = (word for _, word in self._slips() if any(map(str.isalpha, word)))
        return sum(1 for _ in words) > max(_MOST_SLIPS, _SLIPS_SHARE * len(self._values))

    @property
    def unfit_role(self) -> Role | None:
        """Why it is no variable unless it is asked for, if so."""
        if self._opens_with_fractions:
            return None
        if self.is_identifier:
            return "identifier"
        if len(self._values) > MAX_LABELS:
            is_joined = np.isnan(self._numbers).all() and all(
                _JOINED_NUMBERS.search(word) for _, word in self._slips()
            )
            return "text" if is_joined or self._is_text else None
        is_empty = not self.is_categorical and BLANKS.issuperset(map(str.strip, self._labels))
        return "empty" if is_empty and len(self._positions) else None

    @property
    def is_identifier(self) -> bool:
        """Whether it holds names or serial numbers, none of them twice."""
        rows = len(self._rows)
        if self.is_categorical or self._opens_with_fractions or rows < _IDENTIFIER_ROWS:
            return False
        if len(self._values) != rows:
            return False
        return bool(np.isnan(self._numbers).all() or self._is_text or _are_serial(self._numbers))

    @property
    def groups_thousands(self) -> bool:
        """Whether all its cells are like 1,200.50: measurements, perhaps, and not names."""
        return all(_GROUPED_NUMBER.fullmatch(label.strip()) for label in self._labels)

    @property
    def holds_codes(self) -> bool:
        """Whether its many numbers name things and measure nothing, though some repeat or lack."""
        if self._opens_with_fractions or not self.is_continuous:
            return False
        if _IDENTIFIER_HEADER.search(self.name):
            return bool((np.nan_to_num(self._numbers) % 1 == 0).all())
        numbers = np.append(self._numbers, np.nan)[self._positions]
        filled = numbers[~np.isnan(numbers)]
        return len(np.unique(filled)) == len(filled) and _are_serial(filled)

    @property
    def holds_counts(self) -> bool:
        """Whether every value is a whole number from 0 up, and some are not 1."""
        numbers = self._numbers
        return bool((numbers == np.abs(numbers).round()).all() and (numbers != 1).any())

    @cached_property
    def is_continuous(self) -> bool:
        """Whether it holds more distinct numbers than a variable has states."""
        if self._opens_with_fractions:
            return True
        if len(self._values) <= (MAX_LABELS if self.is_categorical else MAX_FRACTIONS):
            return False
        numbers = np.unique(self._numbers[~np.isnan(self._numbers)])
        most = MAX_WHOLE_NUMBERS if (numbers == numbers.round()).all() else MAX_FRACTIONS
        return len(numbers) > most and not self._is_text

    def refuse_strays(self) -> None:
        """A rare word or infinity among many numbers is more likely a slip than one more state."""
        values = self._values
        if self.is_categorical or values.dtype.kind not in "fO" or len(values) <= _FEW_FRACTIONS:
            return
        if not any(label[-1:].isdigit() for label in self._labels):
            return
        numbers = np.unique(self._numbers[np.isfinite(self._numbers)])
        if len(numbers) <= (_FEW_FRACTIONS if (numbers % 1).any() else MAX_FRACTIONS):
            return
        strays = [*np.flatnonzero(np.isinf(self._numbers)), *(at for at, _ in self._slips())]
        cells = np.isin(self._positions, strays).sum()
        if 0 < cells <= max(_MOST_SLIPS, _SLIPS_SHARE * len(self._rows)):
            raise self.error(
                first := min(strays),
                f"{self._labels[first]!r} stands among {len(numbers)} different numbers. Correct "
                f"or clear the cell. If it is a state, pass states={{{self.name!r}: [...]}}.",
            )

    def found_states(self) -> States:
        """The states that the cells show, in natural order or a categorical's own."""
        if len(self._values) > MAX_LABELS or self.is_identifier:
            hint = f" For a measurement, pass continuous=[{self.name!r}]." * self.is_continuous
            raise DataError(
                f"The column {self.name!r} has {len(self._values):,} different values, such as "
                f"{str(self._values[0])!r}: too many to take as states. Leave it out with "
                f"columns=[...], or declare its states with states={{{self.name!r}: [...]}}.{hint}"
            )
        for position, label in enumerate(self._labels):
            if _SPREADSHEET_ERROR.fullmatch(label.strip()):
                cure = "Recalculate and save the sheet, or clear the cell."
                raise self.error(position, f"{label!r} is a spreadsheet's error. {cure}")
        gaps = BLANKS if self.is_categorical else MISSING_WORDS
        tidy = str.strip if self.is_categorical and self._values.dtype.kind != "f" else tidied
        labels = [label for label in dict.fromkeys(map(tidy, self._labels)) if label not in gaps]
        if not labels:
            raise DataError(f"The column {self.name!r} is empty. Declare its states, or drop it.")
        if self.is_categorical:
            return tuple(labels)
        labels.sort(key=_natural_key)
        for alike in _look_alikes(labels):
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
            self._check_points()
        else:
            words = enumerate(self._labels)
        reader = StateReader(variable, states)
        read_as: dict[str, str | None] = {}
        for position, label in words:
            try:
                code = reader.index(label)
            except UnknownName as error:
                if not self.is_categorical or (self._positions == position).any():
                    raise self.error(position, str(error)) from None
                continue
            state = None if code is None else states[code]
            table[position] = MISSING if code is None else code
            if label != state and label.strip():
                read_as[label] = state
        unchanged = np.array_equal(table[:-1], np.arange(len(table) - 1))
        codes = self._positions if unchanged else table[self._positions]
        missing = int(np.count_nonzero(codes == MISSING))
        role: Role = "hidden" if 0 < missing == len(codes) else "variable"
        return codes, ColumnReport(variable, role, states, missing, read_as, cuts)


def _are_serial(numbers: Floats) -> bool:
    """Incomes never repeat either, but they neither rise row by row nor fill their range."""
    is_dense = numbers.max() < numbers.min() + _SPARSEST * len(numbers)
    return bool((numbers == numbers.round()).all() and (is_dense or (np.diff(numbers) > 0).all()))


def _look_alikes(labels: Iterable[str]) -> Iterable[list[str]]:
    """In groups that differ only in spelling, letters' width, a full stop or what is invisible."""
    groups: dict[str, list[str]] = defaultdict(list)
    for spelling, alike in grouped_by_spelling(labels).items():
        plain = "".join(filter(str.isprintable, normalize("NFKC", spelling)))
        groups[plain.rstrip(".") or plain] += alike
    return groups.values()
