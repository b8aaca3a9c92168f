"""The pictures of runs in the README and the manual."""
