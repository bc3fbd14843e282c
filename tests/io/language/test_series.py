"""A long `observe` line is read without the grammar, and must mean the same."""

import pytest

from pgm_widgets.io.language.script import parse_line, split
from pgm_widgets.io.language.statements import Statement


@pytest.mark.parametrize(
    "line",
    [
        "observe Y = a, ?, b",
        "  observe 心情[3]=?,好 ,\t-1.5e-3,1/4, 20% # a, b",
        "observe observe = over, X', steps, <5, else",
        "observe Y = a, 'b, c', d",
        "observe Y = a, {b, c}, [1, ?]，？",
    ],
)
def test_a_series_reads_as_the_grammar_reads_it(line):
    expected = parse_line(Statement((line,)), 0, "statement")((line,))
    (found,) = split(line)
    assert (type(found), found.lines) == (type(expected), expected.lines)
    assert found.finding == expected.finding
