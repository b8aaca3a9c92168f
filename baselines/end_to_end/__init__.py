"""Measures learning through an executor, for docs/end_to_end.md."""
