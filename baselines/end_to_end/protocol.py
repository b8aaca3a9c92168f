"""PyEPO's shortest-path task, as both sides run it."""

FEATURES, DEGREE, NOISE = 5, 4, 0.5
EXAMPLES = 1000
"""For training, and as many again for the test."""
EPOCHS, BATCH, LEARNING_RATE = 20, 32, 0.01
