"""The widget of `explain`."""
