"""Whatever a file holds, the outcome is a model or a `PGMError`, in bounded time and memory."""

import random
import re
import tracemalloc

import pytest

import pgm_widgets as pgm
from pgm_widgets.io.files import export
from tests.io.formats.samples import BIF, DNE, GARDEN, NET, TEXTS, XDSL, read

WORDS = [
    *"{}()[]<>;,|\"'\\=#%*@:&\0\n ", "/*", "//", "-1", "0", "1e999", "nan", "9" * 30, "9" * 5000,
    "1e308", "#1", "#99", "²", "心", "", "default", "table", "property", "function max", "class",
    "temporal", "define", "levels", "functable", "evidence", "numstates", "likelihood", "noisymax",
    "deterministic", "]]>", "<!--", "t-1",
]  # fmt: skip


def seeds():
    noisy = pgm.NoisyOr({"Rain": {"yes": 0.5}, "Hose": {"low": 0.1}}, present="dry")
    ruled = GARDEN.with_tables({"Wet": noisy, "Rain": pgm.Deterministic({}, "no")})
    later = '<dynamic><cpt id="Rain" order="1"><parents>Rain</parents><probabilities>1 0 0 1'
    later += "</probabilities></cpt></dynamic>"
    later += '<cases><case><evidence node="Wet" state="wet"/></case></cases>'
    yield from TEXTS.items()
    yield "uai", TEXTS["uai"].replace("BAYES", "MARKOV")
    yield "bif", re.sub(r"\(yes, (low|high).*", "property function max;", BIF)
    yield "xdsl", export(ruled, "xdsl").text
    yield (
        "xdsl",
        XDSL.replace("<cpt ", '<cpt dynamic="plate" ').replace("</nodes>", f"</nodes>{later}"),
    )
    yield (
        "net",
        NET.replace(
            "potential (Rain)",
            "temporal T : Rain {} potential (T) {} potential (Rain | T) {} potential (X)",
        ),
    )
    yield (
        "dne",
        DNE.replace(
            "states = (no, yes)", "discrete = FALSE; levels = (0, 1, 2); value = 1"
        ).replace("probs = (0.75, 0.25)", "functable = (0.5)"),
    )
    yield "pgm", ruled.to_text()


def mutated(text, rng):
    tokens = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
        span = rng.choice([0, 1, 1, 1, rng.randrange(30)])
        new = rng.choice([[rng.choice(WORDS)], [tokens[other]], tokens[other : other + 20], []])
        tokens[at : at + span] = new
    return "".join(tokens)


@pytest.mark.timeout(300)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rounds", [150, pytest.param(3000, marks=pytest.mark.slow)])
def test_mutated_files(rounds):
    rng, loaded = random.Random(rounds), 0
    texts = list(seeds())
    tracemalloc.start()
    try:
        for extension, text in texts:
            for _ in range(rounds):
                variant = mutated(text, rng)
                try:
                    loaded += isinstance(repr(read(variant, extension)), str)
                except pgm.PGMError as error:
                    assert str(error)
                except Exception as error:
                    error.add_note(variant)
                    raise
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert loaded > rounds / 2


@pytest.mark.timeout(60)
@pytest.mark.parametrize("extension", TEXTS)
def test_long_runs_of_one_word_do_not_stall_a_reader(extension):
    text = TEXTS[extension]
    for word in ['"', '\\"', "(", "{", "}", "/*", " ", "\n", "a ", "<!--", "<?", ";", ",", "]"]:
        for at in range(0, len(text), len(text) // 5):
            try:
                read(text[:at] + word * 30_000 + text[at:], extension)
            except pgm.PGMError as error:
                assert len(str(error)) < 100_000
