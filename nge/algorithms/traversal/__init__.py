"""Searches that visit the nodes of a graph."""
