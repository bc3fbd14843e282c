"""One test of independence, and the tests of all that a graph implies."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import groupby
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import listed, options_given, suggests_options
from pgm_widgets.core.domain import most_repeated
from pgm_widgets.core.errors import DataError, ModelError, SettingError, listing
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.run import completed
from pgm_widgets.io.data import Dataset
from pgm_widgets.io.data.reader import Bins, StatesByName
from pgm_widgets.learning.counts import read_rows
from pgm_widgets.learning.independence.tester import (
    Independence,
    IndependenceTest,
    IndependenceTester,
    TestName,
)
from pgm_widgets.models.base import model_hint
from pgm_widgets.models.static import StaticModel


@suggests_options
def independence_test(
    data: Any,
    first: str,
    second: str,
    given: str | Iterable[str] = (),
    test: TestName | None = None,
    *,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> IndependenceTest:
    """Test whether two columns are independent, given some others.

    With n the counts and e those expected under independence, "g" is 2 sum n ln(n / e), and "chi2"
    is sum (n - e)^2 / e. "fisher_z" is atanh(r) sqrt(cases - given - 3), where r is the partial
    correlation. "mixed" compares regressions within each joint state of the discrete columns given.
    By default, the kinds of the columns choose. A weight counts cases, and a row is used if these
    columns are filled. See Spirtes, Glymour and Scheines, Causation, Prediction, and Search, 5.5.

    >>> independence_test({"A": list("xxxxyyyy"), "B": list("xxxyyyyy")}, "A", "B")
    A ⊥ B: G = 6.086 on 1 degree of freedom, p = 0.0136
    """
    reading = options_given(independence_test, locals())
    names = [*map(str, listed("given", given)), str(first), str(second)]
    if len(set(names)) < len(names):
        raise SettingError(f"The test names {most_repeated(names)} twice.")
    rows = _only(read_rows(data, None, reading | {"columns": names}), names)
    tester, asked = IndependenceTester(rows, test), _as_test(rows, names)
    found = tester.report(asked, completed(tester.run(np.array([asked])))[0])
    if not found.cases:
        raise DataError(f"Too few rows have all of {listing(names)} filled for a test.")
    return found


def _only(rows: Dataset, names: list[str]) -> Dataset:
    """The rows that say something, which must have all of `names`."""
    for report in rows.columns:
        if report.name in names and report.role != "variable":
            raise DataError(f"There is nothing to test in {report}.")
    return rows.informative()


def _as_test(rows: Dataset, names: Iterable[str]) -> list[int]:
    return [rows.domain.index(name) for name in names]


def independencies(model: StaticModel) -> Iterator[Independence]:
    """A statement for each pair of variables that no edge joins, made on demand.

    In a Bayesian network, the later of the two is independent of the earlier given its parents.
    In an undirected model, the one with fewer neighbours is independent of the other given them.
    See Koller and Friedman, Probabilistic Graphical Models, 3.2.2 and 4.3.2.

    >>> import pgm_widgets as pgm
    >>> list(independencies(pgm.BayesNet(arcs=[("A", "B"), ("B", "C")])))
    [A ⊥ C | B]
    """
    if not isinstance(model, StaticModel) or model.is_decision_problem:
        raise ModelError(
            "Independencies are read off a Bayesian network, a Markov network or a factor graph, "
            f"not a {type(model).__name__}.{model_hint(model)}"
        )
    graph: Any = model
    if model.is_directed:
        graph.require_unconfounded("A list of independencies")
        order, shield = graph.topological_order, graph.parents
    else:
        shield = graph.neighbors
        order = sorted(model.variables, key=lambda name: -len(shield(name)))

    def statements() -> Iterator[Independence]:
        for position, later in enumerate(order):
            given = tuple(sorted(shield(later), key=model.domain.index))
            apart = (earlier for earlier in order[:position] if earlier not in given)
            yield from (Independence(earlier, later, given) for earlier in apart)

    return statements()


@suggests_options
def check_independencies(
    model: StaticModel,
    data: Any,
    test: TestName | None = None,
    alpha: float = 0.05,
    *,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> "pd.DataFrame":
    """Test each of a graph's `independencies` against data, with the most doubtful first.

    `adjusted` allows for the number of tests, so that a true graph has any statement `rejected`
    with a chance of at most `alpha`. It is NaN where the data cannot test a statement. See Holm
    (1979), "A simple sequentially rejective multiple test procedure".

    >>> import pgm_widgets as pgm
    >>> lawn = pgm.example("lawn")
    >>> int(check_independencies(lawn, pgm.sample(lawn, 1000, seed=0)).rejected.sum())
    0
    """
    reading = options_given(check_independencies, locals())
    if not (isinstance(alpha, float) and 0 < alpha < 1):
        raise SettingError(f"alpha must be between 0 and 1, not {alpha!r}.")
    statements = independencies(model)
    rows = read_rows(data, model, reading).informative()
    tester = IndependenceTester(rows, test)
    reports: list[IndependenceTest] = []
    for _, alike in groupby(statements, lambda statement: statement.given):
        tests = np.array([_as_test(rows, (*each.given, each.first, each.second)) for each in alike])
        reports += map(tester.report, tests, completed(tester.run(tests)))
    columns = [column.name for column in fields(IndependenceTest)]
    table = pd.DataFrame(list(map(vars, reports)), columns=columns)
    table["p_value"] = table["p_value"].astype(float).where(table["freedom"] > 0)
    table = table.sort_values("p_value", kind="stable", ignore_index=True)
    remaining = table["p_value"].count() - np.arange(len(table))
    table["adjusted"] = (table["p_value"] * remaining).cummax().clip(upper=1)
    table["rejected"] = table["adjusted"] < alpha
    return table
