"""Kernels for models over time."""
