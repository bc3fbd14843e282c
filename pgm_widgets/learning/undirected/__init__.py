"""Fitting Markov networks and factor graphs."""
