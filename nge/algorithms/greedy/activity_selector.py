"""The most activities that do not overlap."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import numbers, require
from nge.probes import Mask, OneNode, Scalar


def intervals(rng: np.random.Generator, num_nodes: int) -> dict[str, np.ndarray]:
    """Intervals between two random times. Some share an end, or only touch."""
    start, finish = np.sort(numbers(rng, (2, num_nodes)), axis=0)
    return dict(start=start, finish=finish + (start == finish))


@algorithm(
    inputs=dict(
        start=Scalar(weight_unit=True, signed=True), finish=Scalar(weight_unit=True, signed=True)
    ),
    hints=dict(
        current=OneNode(),
        considered=Mask(),
        selected=Mask(),
        busy_until=Scalar(on="graph", weight_unit=True),
    ),
    outputs=("selected",),
    families=intervals,
)
def activity_selector(start: np.ndarray, finish: np.ndarray) -> Steps:
    """Considers the next activity to finish, and selects it if it overlaps none so far."""
    require(start < finish, "Each start and its finish must be in rising order")
    considered, selected = np.zeros((2, len(start)), bool)
    busy_until = -np.inf
    yield dict(current=-1, considered=considered, selected=selected, busy_until=busy_until)
    for current in np.argsort(finish, kind="stable").tolist():
        considered[current] = True
        if start[current] >= busy_until:
            selected[current], busy_until = True, finish[current]
        yield dict(current=current, considered=considered, selected=selected, busy_until=busy_until)
