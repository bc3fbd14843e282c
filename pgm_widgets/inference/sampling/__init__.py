"""Monte Carlo inference."""
