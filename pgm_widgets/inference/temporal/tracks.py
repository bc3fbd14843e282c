"""One variable's findings over time, as arrays."""

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import EvidenceError
from pgm_widgets.core.evidence import Finding, read_finding
from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.kernels.temporal.chain import Codes
from pgm_widgets.models.temporal.base import at


@dataclass(frozen=True, eq=False)
class Track:
    """A discrete variable's findings, with a code for each step.

    A code below the number of states is that state. The next code, `missing`, is no finding. The
    codes from there on are `others`: sets of states and soft findings, with their `likelihoods`.
    """

    states: States
    codes: Codes
    others: tuple[Finding | None, ...]
    likelihoods: Floats

    @classmethod
    def unobserved(cls, states: States, steps: int) -> "Track":
        return cls(
            states, np.full(steps, len(states), np.int32), (None,), np.ones((1, len(states)))
        )

    @property
    def missing(self) -> int:
        return len(self.states)

    @cached_property
    def is_observed(self) -> bool:
        """Whether the state is known at every step."""
        return bool(self.codes.max() < self.missing)

    @cached_property
    def scaled(self) -> tuple[Floats, Floats]:
        """`likelihoods` with a largest entry of 1 in each row, and for every code the log scale."""
        largest = self.likelihoods.max(axis=1)
        largest[largest == 0] = 1
        log_scales = np.append(np.zeros(self.missing), np.log(largest))
        return self.likelihoods / largest[:, None], log_scales

    def rows(self, steps: slice) -> Floats:
        """The scaled likelihoods of the states, with a row per step."""
        codes = self.codes[steps]
        rows = self.scaled[0][np.maximum(codes - self.missing, 0)]
        known = np.flatnonzero(codes < self.missing)
        rows[known] = 0
        rows[known, codes[known]] = 1
        return rows

    def through(self, table: Floats) -> Floats:
        """For each code, its scaled likelihood under each row of a table of this variable."""
        likelihoods = np.concatenate([table.T, self.scaled[0] @ table.T])
        likelihoods[self.missing] = 1
        return np.ascontiguousarray(likelihoods)

    def finding(self, step: int) -> Finding | None:
        code = int(self.codes[step])
        return self.states[code] if code < self.missing else self.others[code - self.missing]

    def with_codes(self, codes: Codes) -> "Track":
        return replace(self, codes=codes)


class TrackReader:
    """Turns what a user gave for one variable into codes."""

    def __init__(self, variable: str, states: States) -> None:
        self._variable, self._states = variable, states
        self._others: list[Finding | None] = [None]
        self._likelihoods = [np.ones(len(states))]
        self._known: dict[Any, int] = {state: code for code, state in enumerate(states)}
        self._known[None] = len(states)
        self._numbered = states == tuple(map(str, range(len(states))))

    def codes(self, given: Any) -> Codes:
        if isinstance(given, np.ndarray) and given.dtype.kind in "iu" and self._numbered:
            if not len(given) or 0 <= given.min() <= given.max() < len(self._states):
                return given.astype(np.int32)
        elif isinstance(given, np.ndarray) and given.dtype.kind == "f":
            distinct, steps, inverse = np.unique(given, return_index=True, return_inverse=True)
            return np.array(list(map(self.code, distinct.tolist(), steps)), np.int32)[inverse]
        items = given.tolist() if isinstance(given, np.ndarray) else given
        try:
            for item in set(items) - self._known.keys():
                self.code(item, 0)
            return np.fromiter(map(self._known.__getitem__, items), np.int32, len(items))
        except (TypeError, KeyError, EvidenceError):
            # Sets, dicts, NaN and mistakes: one step at a time, so that an error names its step.
            return np.fromiter(map(self.code, items, range(len(items))), np.int32, len(items))

    def code(self, given: Any, step: int) -> int:
        plain = not isinstance(given, Mapping | Set | list | tuple | np.ndarray)
        if plain and given in self._known:
            return self._known[given]
        if plain and is_missing(given):
            return self._known[None]
        name = at(self._variable, step)
        if not plain and not isinstance(given, Mapping | Set):
            raise EvidenceError(
                f"{name} takes a state, a set of states or a dict of likelihoods, not a list. "
                "Several sequences go in sequences=."
            )
        # One blank cell turns a column of whole numbers into floats.
        whole = isinstance(given, float) and given.is_integer() and str(given) not in self._known
        finding, likelihood = read_finding(name, self._states, int(given) if whole else given)
        if isinstance(finding, str):
            self._known[given] = self._known[finding]
            return self._known[finding]
        self._others.append(finding)
        self._likelihoods.append(likelihood)
        return len(self._states) + len(self._others) - 1

    def track(self, codes: Codes) -> Track:
        return Track(self._states, codes, tuple(self._others), np.array(self._likelihoods))


def is_missing(item: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if item is None or (pandas is not None and item is pandas.NA):
        return True
    return isinstance(item, float | np.floating) and bool(np.isnan(item))


def read_values(variable: str, given: Any, size: int | None) -> Floats:
    """A continuous variable's observations, with a row per step and NaN where one is missing."""
    if isinstance(given, np.ndarray) and given.dtype.kind in "cmM":
        # NumPy would turn dates into numbers, and drop imaginary parts.
        raise EvidenceError(f"{variable} takes real numbers, not {given.dtype}.")
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = _read_one_by_one(variable, given, size)
    values = values[:, None] if values.ndim == 1 else values
    if size and np.isnan(values).all():
        return np.full((len(values), size), np.nan)
    if values.ndim != 2 or values.shape[1] != (size or values.shape[1]):
        each = "one number" if size == 1 else f"{size or 'a row of'} numbers"
        raise EvidenceError(
            f"{variable} takes {each} at each step, and was given the shape {values.shape}. "
            "Several sequences go in sequences=."
        )
    for step in np.flatnonzero(np.isinf(values).any(axis=1))[:1] if np.isinf(values).any() else ():
        raise EvidenceError(f"{at(variable, step)} is infinite. None or NaN means not observed.")
    return np.ascontiguousarray(values)


def _read_one_by_one(variable: str, given: Any, size: int | None) -> Floats:
    rows: dict[int, Floats] = {}
    for step, item in enumerate(given):
        if is_missing(item):
            continue
        parts = item if isinstance(item, list | tuple | np.ndarray) else [item]
        try:
            row = np.array([np.nan if is_missing(part) else float(part) for part in parts])
        except (TypeError, ValueError):
            raise EvidenceError(f"{at(variable, step)} must be a number, not {item!r}.") from None
        size = size or len(row)
        if len(row) != size:
            raise EvidenceError(f"{at(variable, step)} has {len(row)} numbers, and needs {size}.")
        rows[step] = row
    values = np.full((len(given), size or 1), np.nan)
    for step, row in rows.items():
        values[step] = row
    return values
