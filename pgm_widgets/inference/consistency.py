"""The one check for impossible evidence, which all engines share."""

from math import inf
from typing import NoReturn

from pgm_widgets.core.errors import ImpossibleEvidence, ModelError, listing
from pgm_widgets.core.evidence import Evidence, describe_finding
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.plans import marginals_plan, rule_out_states
from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.kernels.passes import MESSAGES
from pgm_widgets.models.base import DiscreteModel
from pgm_widgets.models.directed import BayesNet

# Exact inference within this cost takes some hundredths of a second.
_PROOF_COST = 1e8
# Planning alone would take longer than that on a model with more variables.
_PROOF_VARIABLES = 50_000
# What narrowing down a conflict may cost in all, and the least that one trial costs.
_NARROWING_COST, _TRIAL_COST_PER_VARIABLE = 3e9, 1000


def live_likelihoods(model: DiscreteModel, evidence: Evidence) -> Floats:
    """The evidence as a vector, with 0 for the states that propagating zeros rules out."""
    likelihoods = evidence.likelihoods(model.flat)
    if not rule_out_states(model, likelihoods):
        raise_impossible(model, evidence)
    return likelihoods


def check_possible(model: DiscreteModel, evidence: Evidence) -> None:
    """Raise `ImpossibleEvidence` if zeros, or exact inference within a budget, prove it so."""
    if _try_to_refute(model, evidence, _PROOF_COST)[0]:
        raise_impossible(model, evidence)


def raise_impossible(model: DiscreteModel, evidence: Evidence, cost: float = 0.0) -> NoReturn:
    """Name the findings that conflict, given that all of them do, which took `cost` to prove."""
    budget, left = max(2 * cost, _PROOF_COST), _NARROWING_COST
    # Drop ever smaller groups of findings, for as long as the rest stay impossible.
    needed, group = list(evidence), len(evidence)
    while group:
        first = 0
        while first < len(needed) and left > 0:
            rest = needed[:first] + needed[first + group :]
            fewer = Evidence(model.domain, {name: evidence[name] for name in rest})
            impossible, spent = _try_to_refute(model, fewer, budget)
            left -= spent + _TRIAL_COST_PER_VARIABLE * len(model.domain)
            if impossible:
                needed = rest
            else:
                first += group
        group = (group + 1) // 2 if group > 1 else 0
    if not needed:
        raise ModelError("The factors' product is 0 for every assignment, whatever the evidence.")
    findings = listing(describe_finding(name, evidence[name]) for name in needed)
    verb = "cannot all hold" if needed[2:] else "cannot both hold" if needed[1:] else "cannot hold"
    message = f"The evidence is impossible: {findings} {verb} in this model."
    raise ImpossibleEvidence(message, {name: evidence[name] for name in needed})


def _try_to_refute(model: DiscreteModel, evidence: Evidence, budget: float) -> tuple[bool, float]:
    """Whether the evidence was proven impossible, and what the attempt cost."""
    if not evidence and isinstance(model, BayesNet):
        return False, 0.0
    likelihoods = evidence.likelihoods(model.flat)
    if not model.has_zeros or len(model.domain) > _PROOF_VARIABLES:
        return not rule_out_states(model, likelihoods), 0.0
    plan = marginals_plan(model, likelihoods, search_limit=budget / 10)
    if plan is None:
        return True, 0.0
    if plan.tree.cost > budget:
        return False, budget / 10
    return Passes(model.flat, likelihoods, plan, MESSAGES).finish().log_z == -inf, plan.tree.cost
