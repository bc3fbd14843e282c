"""The contents of the analysis tabs, which are worked out off the main thread."""
