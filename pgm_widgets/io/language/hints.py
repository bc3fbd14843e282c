"""What to say about a line that the grammar refuses."""

import re
from collections.abc import Set
from difflib import get_close_matches

from pgm_widgets.core.errors import listing
from pgm_widgets.io.language.grammar import KEYWORDS
from pgm_widgets.io.language.statements import Script, Table
from pgm_widgets.io.language.words import outline
from pgm_widgets.models.base import Model

EXAMPLES = {
    "observe": "observe Wet = yes",
    "infer": "infer Gibbs(samples=20000, seed=1)",
    "steps": "steps 30",
    "times": "times 2024-01-02, 2024-01-03",
    "grid": "grid X[10, 10]: dark, light",
    "do": "do Sprinkler = yes",
    "case": 'case "Wet morning":',
    "task": "task most_probable over Rain, Cloudy",
    "position": "position Rain = 120, 80",
    "title": 'title "The wet lawn"',
    "comment": 'comment Rain = "Overnight"',
    "model": "model MarkovNet",
    "decision": "decision Umbrella: leave, take",
    "utility": "utility Comfort",
    "continuous": "continuous Height, Weight",
    "information": "information(A, B) = -0.5",
    "potential": "potential(A) = 1",
    "u": "U(Comfort | Weather, Umbrella):",
    "unobserved": "unobserved Gene",
    "fitted without": "fitted without Gene",
    "exposure": "exposure Smoking",
    "outcome": "outcome Cancer",
    "adjusted": "adjusted Age, Sex",
    "p": "P(Wet | Sprinkler, Rain):",
    "factor": "factor(A, B):",
}

LINK_SIGNS = "An arc is written A -> B, and an undirected edge A -- B."
DECIMAL_COMMA = "Write decimals with a point, and commas between numbers, as in 0.5, 0.5."
NORMAL_FORM = "Write a normal distribution as in P(X) = normal(0, variance=4)."
OTHER_NORMALS = r"[~=:]\s*(n|norm|gauss|gaussian)\s*\("
# Habits from other notations, as patterns over a line's outline. The first that matches is told.
_HABITS = [
    (r"[\x00-\x08\x0e-\x1b]", "This line holds invisible control characters. Type it afresh."),
    (r"[\u200b\u2060\ufeff\u00ad]", "This line holds invisible characters. Type it afresh."),
    (r"[„«»]|(^|[\s,])[‘‚]", 'Write quotation marks as in "very high".'),
    (r"\d,\d+\s*;", DECIMAL_COMMA),
    (r"^\s*%", "A magic belongs on the first line of a cell of its own."),
    (r"(^|\s)(//|/\*)", "A comment begins with #."),
    (rf"{OTHER_NORMALS}|(~|^[^(:]*=)\s*normal\s*\(", NORMAL_FORM),
    (r"^\s*continuous\s[^:]*:", "A continuous variable has no states. List only names."),
    (r"^[^(]*:\s*normal\s*\(", f"If this is a row, indent it under its header. {NORMAL_FORM}"),
    (r"<--+>|<=+>|\s↔\s", "A hidden common cause is written A <-> B."),
    (r"<-(?!>)", "Write an arc from parent to child, as in A -> B."),
    (r"=>|-->|- >|[–—]>|\s>\s", "An arc is written A -> B."),
    (r"[;；]", "Separate names with commas, and give each statement a line of its own."),
    (r"^\s*p\s*\([^|)]*\s(given|if|/)\s", "Write a bar before the parents, as in P(A | B)."),
    (r"^\s*u\s*\([^|=)]*,", "Name the utility before a bar, as in U(Comfort | Weather, Umbrella)."),
    (r"^\s*p\s*\[[^\]]*\]\s*=", "A header takes round brackets, as in P(A)."),
    (r"^\s*p\s*\([^|=)]*,", "A table is for one variable given its parents, as in P(A | B, C)."),
    (
        r"^\s*p\s*\([^)]*=[^)]*\)",
        "A header names variables only. Write P(A) = 0.3, 0.7 with a number for each state, or "
        "P(A | B): with a row below it for each state of B.",
    ),
    (r"^\s*(p|u|factor)\s*\([^()]*\)\s*=\s*$", "End the header with a colon if rows follow it."),
    (
        r"^\s*(p|u|factor)\s*\([^()]*\)\s*:\s*\S",
        "Put numbers after =, or in rows below the header.",
    ),
    (r"^\s*factor\s*\(.*\|", "A factor lists its variables, as in factor(A, B)."),
    (r"^\s*(observe|do)\s[^=]*=[^=]+=", "Give each finding a line of its own."),
    (r"^\s*infer\s+p\s*\(", "infer names an engine. Every variable's posterior is shown anyway."),
    (r"^[^(:=]*:\s*[\[{(]", "List the states without brackets, as in Rain: no, yes."),
    (r"^[^(:=]*:(.*,)?\s*\?\s*(,|$)", 'Put this state in quotes: "?".'),
    (r"^[^(:=]*:\s*$", "List the states after the colon, as in Rain: no, yes."),
    (r"\s[-–—]\s", LINK_SIGNS),
    (r",\s*$", "Remove the comma at the end, or finish the list on this line."),
]
_SIGNS = {
    "NAME": "a name", "NUMBERS": "numbers", "INDEX": "a step or a cell", "LINK": "an arrow",
    "_COMMA": "a comma", "_COLON": "a colon", "_BAR": "|", "_EQUALS": "=", "_OPEN": "(",
    "_CLOSE": ")", "_RIGHT": "]", "_END": "}", "_OVER": "over",
}  # fmt: skip
_TIGHT_COMMA = re.compile(r"(?<![\d.])\d++,\d++(?!\.)")
_PYTHON = "A %%pgm cell or a .pgm file holds only a model. Put Python in another cell."


def explain(line: str, column: int, expected: Set[str]) -> str:
    """The reason to give where a line, as `words.outline` gives it, goes wrong at `column`."""
    # Patterns look near the ends only, so that a huge line costs no more than a short one.
    code = line if len(line) < 400 else line[:200] + line[-200:]
    before, found = line[:column].strip(), line[column : column + 1]
    if found in tuple("\"'“”"):
        return "This quotation mark is never closed."
    for pattern, advice in _HABITS:
        if re.search(pattern, code, re.IGNORECASE):
            return advice
    if re.match(r"\s*(import\s|from\s|print\s*\(|\w+\s*=\s*\w+\.\w+\(|\w+\.\w+\()", code):
        return _PYTHON
    signs = [sign for name, sign in _SIGNS.items() if name in expected]
    reason = f"Expected {listing(signs, 'or') or 'the end of the line'} here."
    first = re.split(r"[\s(:=]", code.strip().lower())[0]
    if first in EXAMPLES:
        return f"{reason} An example: {EXAMPLES[first]}"
    if before.lower() == first and (advice := _after_first_word(before, found)):
        return advice
    if "_COMMA" in expected and (found.isalnum() or found in tuple("_.")):
        return "Separate names with commas, and put a name that holds spaces in quotes."
    return reason


def _after_first_word(word: str, found: str) -> str:
    if found == "(":
        return "A table begins with P, as in P(A | B), or with factor, as in factor(A, B)."
    if found == "=":
        return (
            f"Declare states as in {word}: no, yes, and give evidence as in observe {word} = yes."
        )
    synonyms = {"evidence": "observe", "given": "observe", "engine": "infer", "run": "infer"}
    synonyms |= dict.fromkeys(["latent", "hidden"], "unobserved") | {"fitted": "fitted without"}
    known = {keyword: keyword for keyword in KEYWORDS} | synonyms
    if nearest := get_close_matches(word.lower(), known, n=1, cutoff=0.75):
        keyword = known[nearest[0]]
        return f"{word!r} is no keyword. Did you mean {keyword!r}, as in {EXAMPLES[keyword]}?"
    return ""


def doubtful_commas(script: Script, model: Model) -> list[str]:
    """Notes on lines that are valid, but whose commas may have been meant inside numbers.

    Elsewhere the count of the numbers, or their sum, gives such a comma away.
    """
    notes = []
    domain = model.domain
    for statement in script:
        is_factor = isinstance(statement, Table) and not statement.conditional
        if not (is_factor or statement.findings):
            continue
        measured = [
            statement.lines[at]
            for at, (variable, _) in statement.findings.items()
            if variable.text not in domain and variable.full not in domain
        ]
        for line in filter(_TIGHT_COMMA.search, statement.lines if is_factor else measured):
            numbers = re.split("[:=]", outline(line))[-1]
            is_lone = not is_factor and numbers.count(",") == 1
            is_odd = re.search(r",0\d", numbers) or (
                "[" not in numbers and (is_lone or ", " in numbers)
            )
            if is_odd and (found := _TIGHT_COMMA.search(numbers)):
                notes.append(
                    f"In {line.strip()[:60]!r}, {found[0]} is read as two numbers. "
                    "If it is one, write it without a comma, and decimals with a point."
                )
    return notes[:3]


def likely_typos(model: Model) -> list[str]:
    """A misspelt name in an arc is no error, since it makes a new variable without states."""
    domain = model.domain
    is_known = {name: bool(s) or model.kind(name) == "continuous" for name, s in domain.items()}
    stateless = [name for name in domain if not is_known[name]][:3]
    known = {name.casefold(): name for name in domain if stateless and is_known[name]}
    return [
        f"{name} has no states. Did you mean {known[nearest]}?"
        for name in stateless
        for nearest in get_close_matches(name.casefold(), known, n=1, cutoff=0.7)
    ]
