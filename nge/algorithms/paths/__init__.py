"""The best paths between nodes."""
