"""The time of each shipped task through `train`, `evaluate` and `execute`."""
