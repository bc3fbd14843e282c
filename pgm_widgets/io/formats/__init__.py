"""Readers and writers of other tools' model files, one format a module."""
