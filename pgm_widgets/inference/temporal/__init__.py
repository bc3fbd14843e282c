"""Filtering, smoothing and prediction over time."""
