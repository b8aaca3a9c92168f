"""Learned algorithms on a million nodes, beside scipy and other libraries."""
