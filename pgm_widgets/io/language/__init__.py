"""The model language: what a `%%pgm` cell or a `.pgm` file holds. See docs/language.md.

A text is split into statements (`script`, `grammar`), which `reading` makes into a model and its
setup. `writing` goes the other way, and `revising` changes only the statements that an edit
concerns. All three leave what depends on the kind of model to `notations`.
"""

from pgm_widgets.core.garbage import uncollected
from pgm_widgets.io.language.reading import Setup, read
from pgm_widgets.io.language.script import split
from pgm_widgets.io.language.writing import write
from pgm_widgets.models.base import Model


@uncollected()
def parse(text: str) -> Model:
    """The model that `text` describes. The text is parsed, never evaluated.

    >>> parse('''
    ...     Rain, Wet: no, yes
    ...     P(Rain) = 80%, 20%
    ...     P(Wet | Rain):
    ...         no:  0.9, 0.1
    ...         yes: 1/4, 3/4
    ... ''')
    <BayesNet: 2 variables, 1 arc>
    """
    return read(split(text))[0]


def to_text(model: Model) -> str:
    """`model` in the model language. `parse` reads it back as an equal model.

    >>> print(to_text(parse("Coin: heads, tails \\n P(Coin) = 1/2, 50%")), end="")
    Coin: heads, tails
    <BLANKLINE>
    P(Coin) = 0.5, 0.5
    """
    return write(model, Setup())
