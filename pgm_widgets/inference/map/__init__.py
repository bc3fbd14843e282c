"""Bounds on the most probable assignment."""
