"""All 30 of CLRS's tasks, on its own samples and with its own scorer."""
