"""Searches in an array."""
