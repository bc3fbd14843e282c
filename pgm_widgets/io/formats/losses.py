"""Saying what a format cannot hold."""

from pgm_widgets.core.errors import listing
from pgm_widgets.io.formats.catalog import Format
from pgm_widgets.io.formats.contents import Contents
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.rules import Rule


def losses(form: Format, contents: Contents, settings: list[str]) -> list[str]:
    """A sentence on each loss. `settings` names what only a .pgm file can hold."""
    model, evidence = contents.model, contents.evidence
    held = {
        "title": (model.meta.title, "the title"),
        "comment": (model.meta.comment, "the comment"),
        "positions": (model.meta.positions, "positions"),
        "titles": (model.meta.titles, "the variables' titles"),
        "comments": (model.meta.comments, "the variables' comments"),
        "findings": (evidence, f"the findings on {listing(evidence)}"),
        "cases": (contents.cases, "the named cases"),
        "steps": (contents.steps, "the number of steps"),
    }
    lost = [words for key, (has, words) in held.items() if has and key not in form.keeps]
    vague = [name for name, finding in evidence.items() if not isinstance(finding, str)]
    if vague and "findings" in form.keeps:
        lost.append(f"the uncertain findings on {listing(vague)}")
    notes = []
    if lost or settings:
        notes.append(f"{form.name} has no place for {listing(lost + settings, 'or', most=20)}.")
    if isinstance(model, BayesNet) and "rules" not in form.keeps:
        ruled = [name for name in model.variables if isinstance(model.cpd(name), Rule)]
        if ruled:
            notes.append(f"Written as full tables, in place of their rules: {listing(ruled)}.")
    return notes
