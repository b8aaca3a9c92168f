"""The rule learner: short exact programs, found by search."""
