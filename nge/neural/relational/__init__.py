"""The step for sequential tasks. It is shown only facts, and selects the values that it gives.

docs/sequential.md has the equations.
"""
