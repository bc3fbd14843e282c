"""Variables, factors, evidence, runs, results and errors."""
