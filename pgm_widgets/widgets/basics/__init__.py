"""The features that every `ModelWidget` has."""
