"""Compiled loops on flat arrays. They know no model class."""
