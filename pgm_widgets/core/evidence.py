"""Evidence: what is known about some variables, checked against their states."""

from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from operator import add, indexOf
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats
from pgm_widgets.core.cells import MISSING_WORDS, find_state, is_missing, tidied
from pgm_widgets.core.domain import Domain, States, state_index
from pgm_widgets.core.errors import EvidenceError, ModelError, listing
from pgm_widgets.core.levels import cells_of, columns_of
from pgm_widgets.core.tables import weights

# A state; a set of allowed states; or a likelihood for every state.
Finding = str | frozenset[str] | dict[str, float]
Findings = Mapping[Any, Any]

# So many findings are quicker to handle all at once.
_MANY = 200


def read_finding(variable: str, states: States, given: Any) -> tuple[Finding, Floats]:
    """Check one finding, and return it with its likelihood for each state."""
    likelihood = np.zeros(len(states))
    if getattr(given, "variables", None) == (variable,):  # A factor over this variable.
        given = dict(zip(given.states(variable), given.values, strict=True))
    if hasattr(given, "items") and not hasattr(given, "columns"):
        # A Series goes by its labels even if they are 0, 1, ...: it may be a column of data.
        pairs = list(given.items())
        places = [state_index(variable, states, state) for state, _ in pairs]
        if sorted(places) != list(range(len(states))):
            raise EvidenceError(
                f"Soft evidence on {variable} needs one likelihood for each of "
                f"{listing(map(repr, states))}."
            )
        try:
            likelihood[places] = weights(f"The evidence on {variable}", [x for _, x in pairs])
        except ModelError as error:
            raise EvidenceError(str(error)) from None
        except ValueError:
            raise EvidenceError(f"Each likelihood on {variable} must be one number.") from None
        return dict(zip(states, likelihood.tolist(), strict=True)), likelihood
    if isinstance(given, Set):
        places = [state_index(variable, states, state) for state in given]
        likelihood[places] = 1
        return frozenset(states[place] for place in places), likelihood
    if isinstance(given, Sized) and not isinstance(given, str):
        raise EvidenceError(
            f"A list means steps over time, and {variable} has none. Give a state, a set of "
            "allowed states, or a dict of likelihoods."
        )
    place = state_index(variable, states, given)
    likelihood[place] = 1
    return states[place], likelihood


def is_blank(states: States, given: Any) -> bool:
    """Whether `given` is no finding: a missing value, or a word for one that is not a state."""
    if isinstance(given, str):
        return tidied(given) in MISSING_WORDS and find_state(states, given) is None
    return not isinstance(given, Mapping | Set) and is_missing(given)


def is_evidence(given: Any) -> bool:
    """Whether `given` has a value by variable, as opposed to being a list of names."""
    if hasattr(given, "items") and hasattr(given, "index") and not hasattr(given, "columns"):
        # A Series of names has numbers for labels.
        return given.index.dtype.kind not in "iu"
    return any(hasattr(given, kind) for kind in ("items", "columns", "_asdict"))


def finding_pairs(findings: Any) -> Iterable[tuple[Any, Any]]:
    """Each variable with what is given for it, from a mapping or from one row of a table."""
    if hasattr(findings, "_asdict"):
        # `DataFrame.itertuples` puts the row's label first.
        pairs = list(findings._asdict().items())
        return pairs[findings._fields[:1] == ("Index",) and type(findings).__name__ == "Pandas" :]
    if len(getattr(findings, "shape", ())) == 2 and hasattr(findings, "columns"):
        if len(findings) != 1:
            raise EvidenceError(
                f"Evidence is one row, and this table has {len(findings):,}. See predict()."
            )
        return [(name, cells[0]) for name, cells in columns_of(findings).items()]
    if not hasattr(findings, "items"):
        raise EvidenceError(
            "Evidence maps variables to states, as in {'Wet': 'yes'}. A bare sequence is for "
            "models over time."
        )
    if hasattr(findings, "dtype"):
        return zip(findings.index, cells_of(findings), strict=True)
    return findings.items()


def named_cases(cases: Any) -> Mapping[Any, Any]:
    """Evidence by the name of its case, from a mapping or a pandas frame with a row for each."""
    if hasattr(cases, "iterrows") and cases.index.is_unique:
        rows = zip(*columns_of(cases).values(), strict=True)
        named = zip(cases.index, rows, strict=True)
        return {name: dict(zip(cases.columns, row, strict=True)) for name, row in named}
    if not isinstance(cases, Mapping):
        raise EvidenceError("cases maps names to evidence, as in {'Wet morning': {'Wet': 'yes'}}.")
    return cases


def without(evidence: Mapping[str, Finding], *variables: str) -> dict[str, Finding]:
    remaining = dict(evidence)
    for name in variables:
        remaining.pop(name, None)
    return remaining


def describe_finding(variable: str, finding: Finding | float) -> str:
    """
    >>> describe_finding("A", frozenset("yx"))
    'A = {x, y}'
    """
    if isinstance(finding, str):
        return f"{variable} = {finding}"
    if isinstance(finding, float):
        return f"{variable} = {finding:z.12g}"
    if isinstance(finding, frozenset):
        return f"{variable} = {{{', '.join(sorted(finding))}}}"
    return f"{variable} = {{{', '.join(f'{state}: {x:.3g}' for state, x in finding.items())}}}"


class Evidence(Mapping[str, Finding]):
    """Checked findings on the variables of `domain`. A blank is no finding."""

    __slots__ = ("_findings", "_likelihoods", "_observed", "domain")

    def __init__(self, domain: Domain, findings: Findings | None = None) -> None:
        self.domain = domain
        self._findings: dict[str, Finding] = {}
        self._observed: list[int] = []
        self._likelihoods: dict[int, Floats] = {}
        if findings is None or (isinstance(findings, dict) and self._read_many_states(findings)):
            return
        for key, given in findings.items() if type(findings) is dict else finding_pairs(findings):
            index = domain.index(key)
            name, states = domain.names[index], domain.states[index]
            if name in self._findings:
                raise EvidenceError(f"There are two findings on {name}.")
            if type(given) is str and given in states:
                self._observed.append(domain.state_start[index] + states.index(given))
                self._findings[name] = given
            elif not is_blank(states, given):
                self._findings[name], self._likelihoods[index] = read_finding(name, states, given)

    def _read_many_states(self, findings: dict[Any, Any]) -> bool:
        """Take a painted image with no loop in Python. False if a finding needs a closer look."""
        if len(findings) < _MANY or {*map(type, findings), *map(type, findings.values())} != {str}:
            return False
        domain = self.domain
        try:
            indices = list(map(domain.indices.__getitem__, findings))
            places = map(indexOf, map(domain.states.__getitem__, indices), findings.values())
            self._observed = list(map(add, map(domain.state_start.__getitem__, indices), places))
        except (KeyError, ValueError):
            return False
        self._findings = dict(findings)
        return True

    @property
    def is_soft(self) -> bool:
        """Whether a finding gives likelihoods, so that P(evidence) has no fixed scale."""
        return any(isinstance(finding, dict) for finding in self._findings.values())

    def likelihoods(self, flat: FlatFactors) -> Floats:
        """A new vector with an entry per state of `flat`: the factor that the evidence adds."""
        # On a small model, `np.ones` and indexing by a list would be a tenth of a query.
        vector = np.empty(flat.state_start.item(-1))
        vector.fill(1.0)
        if len(self._observed) >= _MANY and not self._likelihoods:
            observed, seen = np.array(self._observed), np.zeros(len(flat.cardinalities), bool)
            seen[flat.state_start.searchsorted(observed, "right") - 1] = True
            vector -= seen.repeat(flat.cardinalities)
            vector[observed] = 1.0
            return vector
        start = self.domain.state_start
        for index in map(self.domain.indices.__getitem__, self._findings):
            vector[start[index] : start[index + 1]] = self._likelihoods.get(index, 0.0)
        for state in self._observed:
            vector[state] = 1.0
        return vector

    def __getitem__(self, variable: str) -> Finding:
        return self._findings[variable]

    def __iter__(self) -> Iterator[str]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    def __repr__(self) -> str:
        return repr(self._findings)
