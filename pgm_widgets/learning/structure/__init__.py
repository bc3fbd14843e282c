"""Learning the graph of a Bayesian network: scores, searches, and how far to trust them."""
