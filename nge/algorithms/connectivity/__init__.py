"""What holds a graph together."""
