"""Immutable, validated models."""
