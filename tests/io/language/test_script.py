"""Plain series and lines of a known shape are read by short cuts, and must mean the same."""

from itertools import product

import pytest

from pgm_widgets.io.language import equations
from pgm_widgets.io.language.script import parse_line, plain_series, split
from pgm_widgets.io.language.shapes import read_by_shape
from pgm_widgets.io.language.statements import Statement
from tests.io.language.strategies import AWKWARD


def assert_reads_as_the_grammar_reads_it(line):
    expected = parse_line(Statement((line,)), 0, "statement")((line,))
    (found,) = split(line)
    assert (type(found), vars(found)) == (type(expected), vars(expected))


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
    assert_reads_as_the_grammar_reads_it(line)


@pytest.mark.parametrize("form", ["observe {0} = {1}", "observe {0}[12]={1},{0} "])
def test_awkward_names_read_as_the_grammar_reads_them(form):
    names = [name for name in [*AWKWARD, "noisy_or", "_", "1.", "２"] if "\n" not in name]
    lines = [form.format(*pair) for pair in product(names, repeat=2)]
    plain = list(filter(plain_series, lines))
    assert len(plain) > 500
    for line in plain:
        assert_reads_as_the_grammar_reads_it(line)


@pytest.mark.parametrize(
    "form",
    [
        "{0}, {1} -> {0} <-> {1}",
        " {0}--{1}",
        "{0} {1}",
        "{0} {1}: {1}, b",
        "P({0} | {1}, c):",
        "{0}({1}) =  -0.5, 1/2 ",
        "factor({0},{1}) = {1}",
        "position {0} = 1, {1}",
        "P({0}) = normal({1}, variance=1)",
    ],
)
def test_a_line_reads_by_its_shape_as_the_grammar_reads_it(form):
    keywords = ["p", "U", "Factor", "potential", "do", "utility", "DECİSİON", "fitted", "over"]
    names = [*AWKWARD[::3], *keywords, "V12", "0", "a-b", "1.5", "<5", "心情", "normal", "noisy_or"]
    lines = [form.format(*pair) for pair in product(names, repeat=2) if "\n" not in "".join(pair)]
    shaped = list(filter(read_by_shape, lines))
    assert len(shaped) > 20
    for line in shaped:
        assert_reads_as_the_grammar_reads_it(line)


@pytest.mark.parametrize("form", ["{0}", "-{0} * {1}", "{0} -{1}", "1 - -{0}*{1} + {1}", "{0}{1}"])
def test_an_equation_reads_by_its_shape_as_the_grammar_reads_it(form):
    parts = [
        "0",
        "1",
        "2.",
        "0.25",
        "1e-3",
        "1E3",
        "1e999",
        "２",
        "A",
        "e5",
        "a.b",
        "x2",
        "variance",
    ]
    shaped = 0
    for pair in product(parts, repeat=2):
        (table,) = split(f"P(Y) = normal({form.format(*pair)}, variance=0.5)")
        if found := equations.read_by_shape(table.lines[0], table.numbers.start):
            shaped += 1
            assert repr(found) == repr(equations._read(table, 0, table.numbers.start, "start"))
    assert shaped > 20
