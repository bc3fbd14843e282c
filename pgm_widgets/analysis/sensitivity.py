"""Which numbers matter: how a posterior depends on each table entry.

With the rest of its row changed in proportion, a posterior is a ratio of two linear functions of
any one entry (Coupé and van der Gaag, 2002). Their slopes give the exact effect of any change.
"""

from itertools import product

import numpy as np
import pandas as pd

from pgm_widgets.core.domain import state_index
from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.evidence import Evidence, Findings, read_finding
from pgm_widgets.inference.exact.gradients import log_gradient
from pgm_widgets.inference.exact.partition import log_partition
from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.models.base import DiscreteModel, require_static
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.undirected import FactorGraph


def sensitivity(
    model: DiscreteModel,
    target: str,
    state: str,
    evidence: Findings | None = None,
    spread: float = 0.1,
) -> pd.DataFrame:
    """The exact sensitivity of P(target = state | evidence) to every table entry.

    A row has the entry's `value`, the posterior's `derivative` by it, and the posterior when the
    entry is `spread` lower (`low`) and higher (`high`), within 0 and 1. In an undirected model the
    entry changes alone, by that fraction of itself. The largest `swing`, high less low in size,
    comes first, and `attrs["posterior"]` is the posterior as it stands.

    >>> import pgm_widgets as pgm
    >>> top = sensitivity(pgm.example("lawn"), "Rain", "yes").iloc[0]
    >>> top["table"], round(float(top["swing"]), 3)
    ('P(Cloudy)', 0.12)
    """
    require_static(model, "sensitivity")
    if not 0 < spread <= 1:
        raise SettingError(f"spread must be above 0 and at most 1, not {spread}.")
    log_partition(model, evidence)  # Names the conflict if the evidence is impossible.
    findings, name, states = (
        dict(Evidence(model.domain, evidence)),
        str(target),
        model.states(target),
    )
    likelihood = read_finding(name, states, findings.get(name, set(states)))[1]
    likelihood[np.arange(len(states)) != state_index(name, states, state)] = 0
    joint_findings = findings | {name: dict(zip(states, likelihood.tolist(), strict=True))}

    factors, directed = model.factors, isinstance(model, BayesNet)
    relevant = _relevant(model, [name, *findings])
    graph = FactorGraph([factors[position] for position in relevant], model.domain)
    log_evidence, whole = log_gradient(graph, findings)
    log_joint, part = log_gradient(graph, joint_findings)
    posterior = float(np.exp(log_joint - log_evidence))
    # Very rare evidence can make the slope at an entry of 0 larger than any float.
    slopes = np.exp(np.minimum(np.array([part, whole]) - log_evidence, 600))
    first = dict(zip(relevant, graph.flat.table_start, strict=True))

    pieces, entries, tables = [], [], []
    for position, factor in enumerate(factors):
        values = factor.values.reshape(-1, factor.values.shape[-1] if factor.variables else 1)
        own = np.zeros((2, *values.shape))
        if position in first:
            own = slopes[:, first[position] :][:, : values.size].reshape(own.shape)
        pieces.append(
            np.vstack(
                [values.ravel(), *(_covaried(values, own) if directed else own).reshape(2, -1)]
            )
        )
        entries += _labels(
            [[f"{v}={s}" for s in own] for v, own in factor.domain.items()], directed
        )
        tables += _labels([[v] for v in factor.variables], directed) * values.size
    value, rise, total = np.hstack([np.empty((3, 0)), *pieces])

    def moved(change: Floats) -> Floats:
        scale = 1 + change * total
        # A change that makes the evidence impossible leaves the posterior as it is on the way.
        out = np.full(len(value), posterior)
        return np.divide(posterior + change * rise, scale, out=out, where=scale > 1e-12).clip(0, 1)

    low = moved(-np.minimum(spread, value) if directed else -spread * value)
    high = moved(np.minimum(spread, 1 - value) if directed else spread * value)
    columns = {
        "entry": entries,
        "table": tables,
        "value": value,
        "derivative": rise - posterior * total,
    }
    frame = pd.DataFrame(columns | {"low": low, "high": high, "swing": abs(high - low)})
    frame = frame.iloc[(-frame["swing"].round(12)).argsort(kind="stable")].reset_index(drop=True)
    frame.attrs["posterior"] = posterior
    return frame


def _relevant(model: DiscreteModel, asked: list[str]) -> list[int]:
    """In a Bayesian network, only the tables of the ancestors of `asked` can matter."""
    if not isinstance(model, BayesNet):
        return list(range(len(model.factors)))
    ancestors = set(asked)
    for name in reversed(model.topological_order):
        if name in ancestors:
            ancestors.update(model.parents(name))
    return sorted(map(model.domain.index, ancestors))


def _covaried(rows: Floats, slopes: Floats) -> Floats:
    """Slopes when the rest of an entry's row makes room: in proportion, or evenly if it is 0."""
    count = rows.shape[-1]
    if count == 1:
        return np.zeros_like(slopes)
    rest = _sum_of_others(rows)
    evenly = _sum_of_others(slopes) / (count - 1)
    return slopes - np.divide(_sum_of_others(rows * slopes), rest, out=evenly, where=rest > 0)


def _sum_of_others(rows: Floats) -> Floats:
    """Subtracting an entry from its row's sum would lose the digits of a small remainder."""
    others = np.zeros_like(rows)
    others[..., 1:] += rows[..., :-1].cumsum(axis=-1)
    others[..., :-1] += rows[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


def _labels(axes: list[list[str]], directed: bool) -> list[str]:
    """A label such as "P(c | a, b)" for each way to take one word from every axis."""
    if not directed:
        return [f"factor({', '.join(row)})" for row in product(*axes)]
    givens = [f" | {', '.join(row)}" if row else "" for row in product(*axes[:-1])]
    return [f"P({own}{given})" for given in givens for own in axes[-1]]
