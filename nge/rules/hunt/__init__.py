"""Looks for inputs on which a program and its algorithm differ."""
