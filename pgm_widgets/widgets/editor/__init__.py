"""Edit mode, independence and export: the features of `show` that work on the model itself."""
