"""Belief propagation and variational bounds on log Z."""
