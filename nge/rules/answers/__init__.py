"""Finds a program, with hidden state of its own, from inputs and answers alone."""
