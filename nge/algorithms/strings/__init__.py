"""Searches for a pattern in a text."""
