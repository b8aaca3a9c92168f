"""Graph files, checkpoints and run folders."""
