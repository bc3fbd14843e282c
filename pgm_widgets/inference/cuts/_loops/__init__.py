"""The compiled loops of graph cuts."""
