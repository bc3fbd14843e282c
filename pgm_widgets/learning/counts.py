"""All that a model's likelihood needs of the data: counts, and the rows that have gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from math import prod
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.arrays import Codes, Floats, Ints
from pgm_widgets.core.domain import Domain, starts
from pgm_widgets.core.errors import DataError
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.run import Pausing
from pgm_widgets.core.tables import check_table_size
from pgm_widgets.inference.exact.rows import RowAnswers, RowsRun
from pgm_widgets.io.data import ColumnReport, Dataset, read_data
from pgm_widgets.io.data.frames import is_partitioned
from pgm_widgets.io.data.partitions import Partitions, joined
from pgm_widgets.learning._counting_loops import add_counts
from pgm_widgets.learning.ragged import unjoined
from pgm_widgets.models.base import Model
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.static import DiscreteModel

Scope = tuple[str, ...]
# Data whose variables and states are settled.
Source = Dataset | Partitions

_CELLS_PER_SLICE = 2**24


def families(net: BayesNet) -> list[Scope]:
    """Each variable after its parents: the axes of its table."""
    return [(*net.parents(name), name) for name in net.variables]


def count(data: Dataset, scopes: Sequence[Scope]) -> list[Floats]:
    """For each scope, the weight of the rows in each joint state. No cell may be missing."""
    assert data.is_complete
    return count_columns(data.domain, data.codes.T, data.weights, scopes)


def count_columns(
    domain: Domain, columns: Codes, weights: Floats, scopes: Sequence[Scope]
) -> list[Floats]:
    """`count`, on a column of states' indices for each variable of `domain`."""
    shapes = [tuple(len(domain[name]) for name in scope) for scope in scopes]
    for scope, shape in zip(scopes, shapes, strict=True):
        check_table_size(f"The table over {', '.join(scope)}", shape)
    table_start = starts(list(map(prod, shapes)))
    check_memory("Counting", 8.0 * table_start[-1])
    members = np.fromiter(map(domain.index, chain.from_iterable(scopes)), np.int64)
    layout = (writable(domain.cardinalities), starts(list(map(len, scopes))), members, table_start)
    counts = np.zeros(table_start[-1])
    # Ctrl-C is heard between slices.
    rows_per_slice = 1 + _CELLS_PER_SLICE // (1 + len(members))
    for first in range(0, len(weights), rows_per_slice):
        last = min(first + rows_per_slice, len(weights))
        add_counts(columns, weights, first, last, *layout, counts)
    return unjoined(counts, shapes)


def count_possible(shape: Sequence[int], codes: Codes, weights: Floats) -> Floats:
    """Count rows into a table, with a code that is no state counting for every state."""
    if not len(shape):
        return np.array(weights.sum())
    # Where an axis needs it, one more state at its end stands for "unknown".
    sizes = np.array(shape)[:, None]
    columns: Any = np.where((codes < 0) | (codes > sizes), sizes, codes).astype(np.int32, "C")
    unknown = columns.max(axis=1, initial=0) == shape
    axes = Domain.of(dict(enumerate((unknown + shape).tolist())))
    (table,) = count_columns(axes, columns, weights, [axes.names])
    for axis in np.flatnonzero(unknown):
        known, spread = np.split(table, [-1], axis)
        table = known + spread
    return table


def expected_log(counts: Floats, table: Floats) -> float:
    """The sum of count times log entry, with 0 log 0 = 0."""
    seen = counts > 0
    with np.errstate(divide="ignore"):
        return float(np.sum(counts[seen] * np.log(table[seen])))


@dataclass(frozen=True, eq=False)
class Summary:
    """`counts` are those of the complete rows, by scope. `gaps` has the others, merged if equal."""

    scopes: Sequence[Scope]
    counts: list[Floats]
    gaps: Dataset
    total: float
    columns: tuple[ColumnReport, ...]
    # The rows themselves, where all are complete and in memory.
    rows: Dataset | None = None

    @property
    def domain(self) -> Domain:
        return self.gaps.domain

    @property
    def hidden(self) -> tuple[str, ...]:
        """The variables that no row observes."""
        return () if self.counts[0].any() else self.gaps.hidden

    @cached_property
    def _gap_codes(self) -> Ints:
        return np.ascontiguousarray(self.gaps.codes, np.int64)

    def infer_gaps(self, model: DiscreteModel, order: Ints | None = None) -> Pausing[RowAnswers]:
        """Exact inference on the incomplete rows. Given an `order`, it finds expected counts."""
        run = RowsRun(
            model, self._gap_codes, self.gaps.weights, counts=order is not None, order=order
        )
        return run.quietly()


def summarise(data: Dataset, scopes: Sequence[Scope]) -> Summary:
    rows = data.require_discrete("this model").informative()
    if rows.is_complete:
        counts = count(rows, scopes)
        return Summary(scopes, counts, rows.take([]), rows.total, data.columns, rows)
    has_gap = rows.codes.min(axis=1) < 0
    complete, gaps = rows.take(~has_gap), rows.take(has_gap).distinct()
    return Summary(scopes, count(complete, scopes), gaps, rows.total, data.columns)


def _summarise_part(data: Dataset, scopes: Sequence[Scope]) -> Summary:
    return replace(summarise(data, scopes), rows=None)


def read_source(data: Any, declared: Domain | Model | None, reading: Options) -> Source:
    """Anything that `read_data` takes, or a Dask frame, which stays in its partitions."""
    return (Partitions if is_partitioned(data) else read_data)(data, declared, **reading)


def read_summary(data: Any, declared: Domain, scopes: Sequence[Scope], reading: Options) -> Summary:
    return summary_of(read_source(data, declared, reading), scopes)


def summary_of(source: Source, scopes: Sequence[Scope]) -> Summary:
    if isinstance(source, Partitions):
        parts, columns = source.map(partial(_summarise_part, scopes=scopes))
        counts = [
            np.sum(each, axis=0) for each in zip(*(part.counts for part in parts), strict=True)
        ]
        gaps = joined([part.gaps for part in parts]).distinct()
        summary = Summary(scopes, counts, gaps, sum(part.total for part in parts), columns)
    else:
        summary = summarise(source, scopes)
    check_cases(summary.total, summary.columns)
    return summary


def read_rows(data: Any, declared: Domain | Model | None, reading: Options) -> Dataset:
    """All rows, in memory, from anything that `read_source` takes."""
    source = read_source(data, declared, reading)
    rows = source.gather() if isinstance(source, Partitions) else source
    check_cases(rows.informative().total, rows.columns)
    return rows


def check_cases(total: float, columns: Sequence[ColumnReport]) -> None:
    if not total:
        raise DataError("The data have no row with a filled cell and a weight above 0.")
    for name in (column.name for column in columns if column.role == "counts"):
        raise DataError(
            f"The column {name!r} seems to count the cases of each row. Pass weights={name!r} if "
            "so, and otherwise drop or rename it."
        )


def unconditioned(model: DiscreteModel, order: Ints | None = None) -> RowAnswers:
    """The model's log Z, and each factor's marginal, laid out like `model.flat.tables`."""
    nothing = np.full((1, len(model.variables)), -1)
    return RowsRun(model, nothing, counts=order is not None, order=order).answer()


def holds_counts(data: Dataset) -> bool:
    """Whether each row stands for a whole number of cases, and some for several."""
    return bool(data.weights.max() > 1 and (data.weights == data.weights.round()).all())


def without_traces(counts: Mapping[str, Floats], trace: float) -> dict[str, Floats] | None:
    """`counts` with 0 in the rows that weigh under `trace`; None if that changes nothing."""
    kept = {key: n * (n.sum(axis=-1, keepdims=True) >= trace) for key, n in counts.items()}
    return None if all(np.array_equal(kept[key], counts[key]) for key in counts) else kept
