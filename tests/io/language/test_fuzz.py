"""Whatever the text, the only failure is a `PGMError`; what is accepted survives a round trip."""

import random
import re

import pytest

import pgm_widgets as pgm
from pgm_widgets.io.document import Document
from pgm_widgets.io.language.completion import complete
from tests.io.language.strategies import AWKWARD
from tests.io.language.test_corpus import CORPUS

TEXTS = [path.read_text(encoding="utf-8") for path in sorted(CORPUS.iterdir())]
PIECE = re.compile(r"\w+|\s+|.")
PIECES = sorted({piece for text in TEXTS for piece in PIECE.findall(text)}) + AWKWARD
PIECES += ["1e308", "1e-320", "1e999", "-1", "9" * 5000, "²", "٣", "\0", "\r", '""', "[]", "nan"]


def mutated(chance):
    pieces = PIECE.findall(chance.choice(TEXTS))
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(pieces) + 1)
        pieces[at : at + chance.choice([0, 1, 1, 2])] = chance.sample(PIECES, chance.randint(0, 1))
    lines = "".join(pieces).split("\n")
    if chance.random() < 0.5:
        lines = [line for line in lines if chance.random() < 0.9]
    if chance.random() < 0.3:
        line = chance.choice(chance.choice(TEXTS).split("\n"))
        lines.insert(chance.randint(0, len(lines)), line)
    return "\n".join(lines)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1500, pytest.param(60_000, marks=pytest.mark.slow)])
def test_mutated_texts(count):
    chance, accepted = random.Random(count), 0
    for turn in range(count):
        text = mutated(chance)
        try:
            if turn % 5 == 0:
                cursor = chance.randint(0, len(text))
                complete(text[:cursor], text[cursor:])
            document = Document.parse(text)
        except pgm.ParseError as error:
            assert 1 <= error.line <= len(re.split(r"\r\n?|\n", text)), text
            assert 1 <= error.column <= len(error.source_line) + 1, text
        except Exception as error:
            error.add_note(text)
            raise
        else:
            accepted += 1
            assert pgm.parse(document.model.to_text()) == document.model, text
    assert accepted > count / 50
