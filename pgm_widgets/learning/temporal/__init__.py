"""Fitting models over time."""
