"""The speed of max aggregation."""
