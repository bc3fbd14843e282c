"""Words and formulas for the records of runs."""
