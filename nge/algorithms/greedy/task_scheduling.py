"""Tasks of one time slot each, scheduled as the CLRS benchmark does it."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.probes import Mask, OneNode, Scalar


@algorithm(
    inputs=dict(deadline=Scalar(integer=True), profit=Scalar(weight_unit=True)),
    hints=dict(
        current=OneNode(), considered=Mask(), selected=Mask(), time=Scalar(on="graph", integer=True)
    ),
    outputs=("selected",),
    samplers=dict(
        deadline=lambda rng, graph: rng.integers(graph.num_nodes + 1, size=graph.num_nodes)
    ),
)
def task_scheduling(deadline: np.ndarray, profit: np.ndarray) -> Steps:
    """Considers the most profitable task left, and gives it the next slot if that is in time.

    The textbook would move earlier tasks to make room. Without that, every selected task still
    meets its deadline, but the profit may not be the greatest.
    """
    considered, selected = np.zeros((2, len(profit)), bool)
    time = 0
    yield dict(current=-1, considered=considered, selected=selected, time=time)
    for current in np.argsort(-profit, kind="stable").tolist():
        considered[current] = True
        if time < deadline[current]:
            selected[current], time = True, time + 1
        yield dict(current=current, considered=considered, selected=selected, time=time)
