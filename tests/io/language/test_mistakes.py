"""Each mistake gets its line, a caret and advice. In the texts, ‸ marks where the caret belongs."""

import pytest

import pgm_widgets as pgm
from pgm_widgets.io.language.hints import likely_typos

ABOVE = "A, B: no, yes\n"
ROWS = "\n  else: 1, 0"
CHAIN = "P(A[0]) = 1, 0\n"
MISTAKES = {
    # Numbers
    "P(A) = ‸0.5 0.5": "Separate numbers with commas",
    "P(A) = 0,5, ‸0,5": "Write decimals with a point",
    "P(A) = ‸[0.5, 0.5]": "without brackets",
    "P(A) = ‸50, 50": "as in 20%",
    "P(A) = ‸0.5, 0.6": "P(A) sums to 1.1",
    "P(A) = ‸0.5": "needs 2 numbers, one for each state of A",
    "P(A) = 0.3, ‸1-0.3": "is no number",
    "P(A) = ‸1/0, 1": "is no number",
    "P(A) = ‸nan, 1": "is no number",
    "P(A) = ‸__import__('os'), 1": "is no number",
    "P(A) = 1.5, ‸-0.5": "negative",
    "P(A) = 0.5,‸\n  0.5": "A number is missing",
    # Headers
    "P(A‸=yes) = 0.5": "names variables only",
    "P(A): ‸0.5, 0.5": "Put numbers after =",
    "‸P(A):\n  no: 0.5\n  yes: 0.5": "on the same line, in the order no and yes",
    "P(A‸, B) = 1, 0, 0, 0": "one variable given its parents",
    "P(B | A)‸" + ROWS: "Expected a colon",
    "P(B | A) =‸" + ROWS: "End the header with a colon",
    "P(B | A) = ‸.5, .5, .5, .5": "has several rows",
    "P(‸B/A):": "Write a bar",
    "P(B ‸given A):": "Write a bar",
    "P(‸b | A):" + ROWS: "Did you mean 'B'?",
    "P(B | ‸Weather):" + ROWS: "Add a line such as Weather: no, yes",
    "P(B | A, ‸A):" + ROWS: "names A twice",
    "Pr‸(A) = 1, 0": "A table begins with P",
    "P(‸C) = 1, 0\nC: a, b": "declared below",
    "P(A) = 1, 0\nP(‸A) = 1, 0": "already has a table",
    # Rows
    "P(B | A):\n‸no: 1, 0\nyes: 1, 0": "Indent this row",
    "P(B | A):\n  else: 1, 0\n‸yes: 0, 1": "Indent this row",
    "P(B | A):\n  ‸1, 0\n  0, 1": "as in 'no: ...'",
    "P(B | A):\n  ‸no, no: 1, 0": "as in 'no: ...'",
    "P(B | A):\n  ‸A=no: 1, 0": "names states only",
    "P(B | A):\n  ‸No: 1, 0": "Did you mean 'no'?",
    "‸P(B | A):\n  no: 1, 0": "lacks the row A=yes",
    "P(B | A):\n  no: 1, 0\n  ‸no: 1, 0": "already has the row no",
    "P(B | A):" + ROWS + "\n  ‸else: 1, 0": "already has the row else",
    "P(B | A):\n  no: 1, 0\n  yes: ‸0.5, 0.6": "row A=yes, sums to 1.1",
    "P(B | A):\n  no: 1, 0\n  else: ‸0.5, 0.6": "row A=yes, sums to 1.1",
    "P(B | A):\n  no: ‸.9, .2\n  yes: .1, .8": "seem to be swapped",
    "P(B | A):" + ROWS + "\n  ‸P(A) = 1, 0": "Indent it less",
    # States
    "C: yes ‸no": "Separate names with commas",
    "Wet ‸grass: no, yes": "in quotes",
    "C ‸= yes, no": "Declare states as in C: no, yes",
    "C: ‸[yes, no]": "without brackets",
    "C:‸": "List the states",
    "C: no, yes,‸": "Remove the comma",
    "C: no‸; yes": "Separate names with commas",
    "C: no, ‸no": "twice",
    "C: if, ‸else": "Put this state in quotes",
    "C: x, ‸?": "Put this state in quotes",
    'C: ‸"a, b': "never closed",
    "‸A: x, y": "already declared",
    # Arcs and edges
    "A ‸<- B": "from parent to child",
    "A ‸=> B": "An arc is written A -> B",
    "A ‸--> B": "An arc is written A -> B",
    "A ‸- B": "an undirected edge A -- B",
    "‸A-B": "an undirected edge A -- B",
    "A -> B\nB -> ‸A": "cycle",
    "A -> B ‸-- C": "either directed",
    "A -> B\nB ‸-- C": "either directed",
    "P(A) = 1, 0\n‸factor(B) = 1, 0": "either directed",
    "A -> ‸B\nP(B) = 1, 0": "write the table P(B | A)",
    "A -- ‸A": "itself",
    "model ‸MarkovNet\nA -> B": "make a BayesNet",
    # Rules
    "P(B | A) = ‸noisyor(yes):": "Did you mean 'noisy_or'?",
    "P(B | A) = ‸noisy_or:": "noisy_or(no) or noisy_or(yes)",
    "P(B | A) = noisy_or(yes):\n  ‸A: 0.3": "as in A = yes:",
    "P(B | A) = noisy_or(yes):\n  A = yes: 0.3, ‸0.7": "one probability",
    "P(B | A) = noisy_or(yes):\n‸leak: 0.3": "Indent this row",
    "P(B | A) = noisy_max:\n  A = yes: ‸0.3, 0.3": "sums to 0.6",
    "‸P(B | A) = deterministic:\n  no: no": "lacks the row A=yes",
    # Brackets
    "P(A[t] | ‸A[t-2]):" + ROWS: "the lag is 1 at most",
    "P(‸A[t-1] | A[t]):" + ROWS: "lead to step [t] or [0]",
    "P(A[t] | ‸A[0]):" + ROWS: "is at [t] or [t-1]",
    CHAIN + "P(B | ‸A):" + ROWS: "as in A[t]",
    CHAIN + "observe A = no, no\nobserve ‸A[1] = no": "already a finding on A[1]",
    CHAIN + "steps ‸1\nobserve A = no, no": "observed for 2 steps",
    CHAIN + "‸P(Y[t] | A[t]):\n  else: normal(0, variance=2)": "a model of two variables",
    "factor(‸A[0, 0]) = 1, 1": "A is no grid",
    "grid ‸X[3x3]: a, b": "rows and columns",
    "grid X[3, 3]: a, b\nfactor(‸X[3, 3]) = 1, 1": "from X[0,0] to X[2,2]",
    # Beside the model
    "obsrve ‸A = yes": "Did you mean 'observe'",
    "observe A‸: yes": "observe Wet = yes",
    "observe A = yes, B ‸= no": "a line of its own",
    "observe A = ‸Yes": "Did you mean 'yes'?",
    "observe ‸a = yes": "Did you mean 'A'?",
    "observe ‸A = no, yes": "write A = {a, b}",
    "observe ‸A = {no: 0.5}": "one likelihood for each",
    "observe A = no\nobserve ‸A = yes": "already a finding",
    "do ‸A = {no, yes}": "one state",
    "case c:\n  A = ‸maybe": "no state 'maybe'",
    "infer ‸gibbs": "Did you mean 'Gibbs'?",
    "infer Gibbs(seed=1, ‸sample=10)": "Did you mean 'samples'?",
    "infer Gibbs(‸samples=-1)": "at least 1",
    "infer P(A ‸| B)": "names an engine",
    "infer Gibbs(seed=[[‸[1]]])": "Expected a name",
    "task ‸MAP": "Did you mean 'most_probable'?",
    "‸steps 3": "for a model over time",
    "print‸(lawn)": "Put Python in another cell",
    "\x1b[31mC: a, b‸": "control characters",
    "// ‸note": "A comment begins with #",
    # Limits
    "grid ‸X[100000, 100000]: a, b": "past the limit",
    CHAIN + "steps ‸999999999999": "the limit is",
    CHAIN + "observe ‸A[99999999999] = no": "past the limit",
}
WIDE = ", ".join(f"V{at}" for at in range(40))
MANY = ", ".join(f"V{at}" for at in range(4000))
TOO_LARGE = [f"{WIDE}: a, b\n‸P(A | {WIDE}):{ROWS}", f"‸{MANY} -> {MANY}", f"‸{MANY}: {MANY}"]


@pytest.mark.parametrize(
    ("marked", "advice"),
    [*MISTAKES.items(), *((text, "limit") for text in TOO_LARGE)],
    ids=lambda text: text[:40],
)
def test_a_mistake_gets_its_place_and_advice(marked, advice):
    text = ABOVE + marked
    with pytest.raises(pgm.ParseError) as raised:
        pgm.parse(text.replace("‸", ""))
    above = text[: text.index("‸")].split("\n")
    assert advice in raised.value.reason
    assert (raised.value.line, raised.value.column) == (len(above), len(above[-1]) + 1)


def test_a_spread_must_be_called_a_variance():
    with pytest.raises(pgm.ParseError, match="variance=4"):
        pgm.parse("X: a, b\nX[t-1] -> X[t]\nP(Y[t] | X[t]):\n  else: normal(0, 2)")


def test_the_caret_allows_for_wide_characters():
    with pytest.raises(pgm.ParseError) as raised:
        pgm.parse("心情：好，坏\nobserve 心情 = 差")
    assert str(raised.value).endswith("\n    observe 心情 = 差\n" + " " * 19 + "^")


def test_a_structure_is_valid_and_inference_names_what_it_lacks():
    structure = pgm.parse("Rain: no, yes\nRain -> Wet")
    assert structure.arcs == (("Rain", "Wet"),)
    with pytest.raises(pgm.ModelError, match=r"the states of Wet.*P\(Rain\)"):
        pgm.infer(structure)
    assert likely_typos(structure) == []


def test_a_misspelt_name_in_an_arc_is_pointed_out():
    model = pgm.parse("Rain, Wet: no, yes\nRian -> Wet")
    assert likely_typos(model) == ["Rian has no states. Did you mean Rain?"]


def test_a_model_made_of_python_functions_has_no_text():
    with pytest.raises(pgm.ModelError, match="cannot describe a StateSpaceModel"):
        pgm.StateSpaceModel(print, print, print).to_text()
