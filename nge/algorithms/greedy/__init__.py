"""Choices that are never taken back."""
