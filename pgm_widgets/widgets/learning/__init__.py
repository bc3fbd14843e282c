"""Learning, live: in the widget of `show`, whose result is then a model like any other."""

from typing import Any

from pgm_widgets.widgets.card import Card


def show_learning(model: Any, data: Any = None, search: Any = None, **options: Any) -> Card:
    """Watch `fit` on a model, or `learn_structure` if there is a search or no model."""
    from pgm_widgets.widgets.learning.cards import learning_card

    return learning_card(model, data, search=search, **options)
