"""What to observe next."""

import numpy as np
import pandas as pd
from scipy.special import entr, rel_entr

from pgm_widgets.core.evidence import Evidence, Findings
from pgm_widgets.inference.queries import infer
from pgm_widgets.models.base import DiscreteModel, require_static


def value_of_information(
    model: DiscreteModel, target: str, evidence: Findings | None = None
) -> pd.DataFrame:
    """Rank the unobserved variables by their mutual information with `target`, given the evidence.

    I(X; T | e) = sum over t of P(t | e) KL(P(X | t, e) || P(X | e)), which takes one exact query
    per state of the target. The columns are `bits`, and its `share` of the target's entropy.

    >>> import pgm_widgets as pgm
    >>> value_of_information(pgm.example("lawn"), "Rain")["bits"].round(3).to_dict()
    {'Cloudy': 0.278, 'Wet': 0.251, 'Sprinkler': 0.051}
    """
    require_static(model, "value_of_information")
    posterior = infer(model, evidence)
    findings = dict(Evidence(model.domain, evidence))
    belief = posterior[target]
    terms = np.zeros_like(posterior.probs)
    for state, probability in belief.items():
        if probability > 0:
            given = infer(model, findings | {belief.variable: state}).probs
            # A state whose probability underflows to 0 adds nothing that a float could hold.
            terms += probability * rel_entr(given * (posterior.probs > 0), posterior.probs)
    nats = np.add.reduceat(terms, model.domain.state_start[:-1]).clip(min=0)
    entropy = entr(belief.probs).sum()
    frame = pd.DataFrame(
        {"bits": nats / np.log(2), "share": nats / entropy if entropy else 0.0},
        index=pd.Index(model.variables, name="variable"),
    )
    observed = [name for name, finding in findings.items() if isinstance(finding, str)]
    return frame.drop([belief.variable, *observed]).sort_values(
        "bits", ascending=False, kind="stable"
    )
