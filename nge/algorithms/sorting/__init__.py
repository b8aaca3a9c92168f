"""Sorts. Each keeps `order`, which holds the index of the key at each position."""
