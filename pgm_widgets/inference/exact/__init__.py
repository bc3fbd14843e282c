"""Exact inference: enumeration, variable elimination and the junction tree."""
