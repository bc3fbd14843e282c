"""Evidence: what is known about some variables, checked against their states."""

from collections.abc import Iterator, Mapping, Set, Sized
from math import isnan
from typing import Any

import numpy as np

from pgm_widgets.core.domain import Domain, States, state_index
from pgm_widgets.core.errors import EvidenceError, ModelError, listing
from pgm_widgets.core.tables import weights
from pgm_widgets.kernels.arrays import FlatFactors, Floats

# A state; a set of allowed states; or a likelihood for every state.
Finding = str | frozenset[str] | dict[str, float]
Findings = Mapping[Any, Any]


def read_finding(variable: str, states: States, given: Any) -> tuple[Finding, Floats]:
    """Check one finding, and return it with its likelihood for each state."""
    likelihood = np.zeros(len(states))
    if isinstance(given, Mapping):
        places = [state_index(variable, states, state) for state in given]
        if sorted(places) != list(range(len(states))):
            raise EvidenceError(
                f"Soft evidence on {variable} needs one likelihood for each of "
                f"{listing(map(repr, states))}."
            )
        try:
            likelihood[places] = weights(f"The evidence on {variable}", list(given.values()))
        except ModelError as error:
            raise EvidenceError(str(error)) from None
        except ValueError:
            raise EvidenceError(f"Each likelihood on {variable} must be one number.") from None
        return dict(zip(states, likelihood.tolist(), strict=True)), likelihood
    if isinstance(given, Set):
        likelihood[[state_index(variable, states, state) for state in given]] = 1
        return frozenset(map(str, given)), likelihood
    if isinstance(given, Sized) and not isinstance(given, str):
        raise EvidenceError(
            f"A list means steps over time, and {variable} has none. Give a state, a set of "
            "allowed states, or a dict of likelihoods."
        )
    likelihood[state_index(variable, states, given)] = 1
    return str(given), likelihood


def describe_finding(variable: str, finding: Finding) -> str:
    """
    >>> describe_finding("A", frozenset("yx"))
    'A = {x, y}'
    """
    if isinstance(finding, str):
        return f"{variable} = {finding}"
    if isinstance(finding, frozenset):
        return f"{variable} = {{{', '.join(sorted(finding))}}}"
    return f"{variable} = {{{', '.join(f'{state}: {x:.3g}' for state, x in finding.items())}}}"


def _is_blank(given: object) -> bool:
    return given is None or (isinstance(given, float) and isnan(given))


class Evidence(Mapping[str, Finding]):
    """Checked findings on the variables of `domain`. None and NaN are no finding."""

    __slots__ = ("_findings", "_likelihoods", "_observed", "domain")

    def __init__(self, domain: Domain, findings: Findings | None = None) -> None:
        self.domain = domain
        self._findings: dict[str, Finding] = {}
        self._observed: list[int] = []
        self._likelihoods: dict[int, Floats] = {}
        if findings is None:
            return
        if not hasattr(findings, "items"):
            raise EvidenceError(
                "Evidence maps variables to states, as in {'Wet': 'yes'}. A bare sequence is for "
                "models over time."
            )
        for key, given in findings.items():
            index = domain.index(key)
            name, states = domain.names[index], domain.states[index]
            if name in self._findings:
                raise EvidenceError(f"There are two findings on {name}.")
            if type(given) is str:
                self._observed.append(domain.state_start[index] + state_index(name, states, given))
                self._findings[name] = given
            elif not _is_blank(given):
                self._findings[name], self._likelihoods[index] = read_finding(name, states, given)

    @property
    def is_soft(self) -> bool:
        """Whether a finding gives likelihoods, so that P(evidence) has no fixed scale."""
        return any(isinstance(finding, dict) for finding in self._findings.values())

    def without(self, variable: str) -> dict[str, Finding]:
        return {name: finding for name, finding in self._findings.items() if name != variable}

    def likelihoods(self, flat: FlatFactors) -> Floats:
        """A new vector with an entry per state of `flat`: the factor that the evidence adds."""
        vector = np.ones(flat.state_start[-1])
        for name in self._findings:
            start, index = self.domain.state_start, self.domain.indices[name]
            vector[start[index] : start[index + 1]] = self._likelihoods.get(index, 0.0)
        vector[self._observed] = 1.0
        return vector

    def __getitem__(self, variable: str) -> Finding:
        return self._findings[variable]

    def __iter__(self) -> Iterator[str]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    def __repr__(self) -> str:
        return repr(self._findings)
