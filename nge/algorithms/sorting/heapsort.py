"""Williams's heapsort."""

import numpy as np

from nge.algorithms.cursors import swap
from nge.algorithms.definition import Steps, algorithm
from nge.probes import OneNode, Pointer, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(
        order=Pointer(to="any"), start=OneNode(), end=OneNode(), i=OneNode(), child=OneNode()
    ),
    outputs=("order",),
    max_steps=lambda graph: graph.num_nodes * (graph.num_nodes.bit_length() + 2),
)
def heapsort(key: np.ndarray) -> Steps:
    """The key at i sinks while a `child` is greater. The heap reaches from `start` to `end`.

    Once the key rests, the heap grows at its start or, when it is whole, gives up its top.
    """
    order = np.arange(len(key))
    i = start = len(key) // 2
    end = len(key) - 1
    while True:
        largest = i
        for each in 2 * i + 1, 2 * i + 2:
            if each <= end and key[order[each]] > key[order[largest]]:
                largest = each
        yield dict(order=order, start=start, end=end, i=i, child=largest if largest != i else -1)
        if largest != i:
            swap(order, i, largest)
            i = largest
        elif start > 0:
            i = start = start - 1
        elif end > 0:
            swap(order, 0, end)
            i, end = 0, end - 1
        else:
            return
