"""Words and formulas for the steps of a search by tests of independence."""

from typing import Any

from pgm_widgets.core.errors import listing
from pgm_widgets.core.tex import tex_number, tex_text
from pgm_widgets.learning.independence.tester import IndependenceTest
from pgm_widgets.learning.structure.mmhc import NeighbourAdmitted, SkeletonFound
from pgm_widgets.learning.structure.pc import (
    ArcDropped,
    ColliderFound,
    ColliderRefused,
    DirectionKnown,
    MemberChosen,
    RuleApplied,
)
from pgm_widgets.learning.structure.skeleton import EdgeRemoved, PairTested, SeparatorSought
from pgm_widgets.models.base import counted
from pgm_widgets.views.steps.explanation import Explanation, explain_step

_STATISTICS = {
    "g": r"G = 2 \sum n \ln \frac{n}{\text{expected}}",
    "chi2": r"\chi^2 = \sum \frac{(n - \text{expected})^2}{\text{expected}}",
    "fisher_z": r"z = \sqrt{n - \text{given} - 3} \; \operatorname{artanh} r",
    "mixed": r"\chi^2",
}
_RULES = {
    1: "An arc enters {0} from a variable that is not joined to {1}. The other direction would "
    "make a v-structure at {0}, which the tests did not find.",
    2: "Two arcs already lead from {0} to {1}. The other direction would close a cycle.",
    3: "Two neighbours of {0} meet at {1} in a v-structure. With the other direction, both would "
    "have to point at {0} to avoid a cycle, and make a new v-structure there.",
    4: "Two arcs lead to {1} from a neighbour of {0} that is not joined to {1}. The other "
    "direction would force a cycle, or a new v-structure at {0}.",
}


def _given(test: IndependenceTest) -> str:
    return f" given {listing(test.given)}" if test.given else ""


def _tested(step: PairTested, title: str, if_dependent: str, otherwise: str) -> Explanation:
    test = step.test
    if not test.freedom:
        outcome = if_dependent if test.given else otherwise
        verdict = f"Nothing is left to vary{_given(test)}, so the test tells nothing. {outcome}"
    elif test.p_value < step.alpha:
        verdict = f"{test.p_in_words}, below {step.alpha:g}: dependent. {if_dependent}"
    else:
        verdict = f"{test.p_in_words}, not below {step.alpha:g}: as if independent. {otherwise}"
    given = rf" \mid {', '.join(map(tex_text, test.given))}" if test.given else ""
    freedom = rf", \quad \text{{df}} = {test.freedom}" * (test.test != "fisher_z")
    pair = ((test.first, test.second),)
    is_joined = type(step) is PairTested
    return Explanation(
        f"{title}{_given(test)}",
        verdict.strip(),
        (
            rf"{tex_text(test.first)} \perp {tex_text(test.second)}{given} \; ?",
            f"{_STATISTICS[test.test]} = {tex_number(test.statistic)}{freedom}",
        ),
        lit=test.given,
        lit_edges=pair if is_joined else (),
        added_edges=() if is_joined else pair,
    )


@explain_step.register
def _(step: PairTested, net: Any) -> Explanation:
    return _tested(step, f"Test {step.test.first} – {step.test.second}", "The edge stays.", "")


@explain_step.register
def _(step: EdgeRemoved, net: Any) -> Explanation:
    return _tested(step, f"Remove {step.test.first} – {step.test.second}", "", "The edge goes.")


@explain_step.register
def _(step: SeparatorSought, net: Any) -> Explanation:
    why = "They share a neighbour, and the sets that separate them vote on a v-structure there."
    title = f"Try to separate {step.test.first} and {step.test.second}"
    return _tested(step, title, f"{why} This one has no vote.", f"{why} This one does.")


def _votes(step: ColliderFound) -> str:
    return (
        f"{step.middle} is missing from {step.lacking} of the {counted(step.separators, 'set')} "
        f"found to separate {step.first} and {step.last}."
    )


@explain_step.register
def _(step: ColliderFound, net: Any) -> Explanation:
    return Explanation(
        f"Orient {step.first} → {step.middle} ← {step.last}",
        f"{_votes(step)} Only a v-structure blocks a path when its middle is not given.",
        lit=(step.middle,),
        lit_edges=step.arcs,
    )


@explain_step.register
def _(step: ColliderRefused, net: Any) -> Explanation:
    return Explanation(
        f"Set aside {step.first} → {step.middle} ← {step.last}",
        f"{_votes(step)} But a v-structure would reverse a firmer arc, or close a cycle. A test "
        "may have erred, or a common cause may be hidden.",
        lit=(step.middle,),
        lit_edges=step.arcs,
    )


@explain_step.register
def _(step: DirectionKnown, net: Any) -> Explanation:
    tail, head = step.arc
    text = "The constraints do not allow the other direction."
    if head in net.continuous and tail not in net.continuous:
        text = "A discrete variable cannot have a continuous parent."
    return Explanation(f"Orient {tail} → {head}", text, lit_edges=(step.arc,))


@explain_step.register
def _(step: RuleApplied, net: Any) -> Explanation:
    title = f"Orient {' → '.join(step.arc)} by Meek's rule {step.rule}"
    return Explanation(title, _RULES[step.rule].format(*step.arc), lit_edges=(step.arc,))


@explain_step.register
def _(step: MemberChosen, net: Any) -> Explanation:
    text = (
        f"No rule orients the {counted(len(step.arcs), 'edge')} left. Tables need a direction for "
        "each, so take any that make no cycle and no new v-structure."
    )
    if step.forced:
        text += f" There are none such: {listing(map(' → '.join, step.forced))} had to make some."
    return Explanation("Choose one graph of the class", text, lit_edges=step.arcs)


@explain_step.register
def _(step: ArcDropped, net: Any) -> Explanation:
    title = f"Leave out {' → '.join(step.arc)}"
    return Explanation(title, f"It {step.reason}.", added_edges=(step.arc,))


@explain_step.register
def _(step: NeighbourAdmitted, net: Any) -> Explanation:
    return Explanation(
        f"Admit {step.neighbour} as a neighbour of {step.target}",
        f"Of the candidates left, its weakest test against {step.target} is the strongest. The "
        "others are now tested given it too.",
        (rf"\arg\max_X \; \min_S \; \text{{association}}(X, {tex_text(step.target)} \mid S)",),
        lit=(step.target,),
        lit_edges=((step.target, step.neighbour),),
    )


@explain_step.register
def _(step: SkeletonFound, net: Any) -> Explanation:
    text = f"The tests have left {counted(step.edges, 'edge')}. The search may use no other."
    return Explanation("Climb among these edges", text)
