"""How central a node is."""
