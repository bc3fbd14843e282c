"""Engines, and the functions that drive them."""
