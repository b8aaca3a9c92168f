"""Answers that are built from the answers to smaller problems."""
