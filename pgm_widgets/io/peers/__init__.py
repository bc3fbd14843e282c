"""Conversions to and from pgmpy and pyAgrum. Neither is imported until an object is made for it."""

from pgm_widgets.core.errors import ModelError
from pgm_widgets.io.peers.agrum import from_pyagrum, to_pyagrum
from pgm_widgets.io.peers.libraries import library_of
from pgm_widgets.io.peers.pgmpy import from_pgmpy, to_pgmpy
from pgm_widgets.models.base import Model

__all__ = ["as_model", "from_pgmpy", "from_pyagrum", "to_pgmpy", "to_pyagrum"]


def as_model(thing: object) -> Model:
    """`thing` if it is a model, or its conversion if it is one of pgmpy's or pyAgrum's."""
    if isinstance(thing, Model):
        return thing
    if convert := {"pgmpy": from_pgmpy, "pyagrum": from_pyagrum}.get(library_of(thing)):
        return convert(thing)
    raise ModelError(
        f"Expected a model of pgm_widgets, pgmpy or pyAgrum, not {type(thing).__name__}."
    )
