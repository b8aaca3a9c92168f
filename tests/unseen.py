"""Algorithms that nge does not ship, written as a user would, with no optional declaration."""

import numpy as np

import nge

PATH = dict(
    inputs=dict(source=nge.OneNode(), weight=nge.Scalar(on="edge")),
    hints=dict(cost=nge.Scalar(), parent=nge.Pointer()),
    outputs=("cost", "parent"),
)


def relax(graph, source, start, unset, offer):
    """The best path under `offer(sender's cost)`; the least if `unset` is infinite."""
    cost = np.where(np.arange(graph.num_nodes) == source, start, unset)
    parent = np.arange(graph.num_nodes)
    while True:
        yield dict(cost=cost, parent=parent)
        best_of = graph.min_incoming if unset == np.inf else graph.max_incoming
        best, via = best_of(offer(cost[graph.senders]))
        better = best < cost if unset == np.inf else best > cost
        if not better.any():
            return
        cost, parent = np.where(better, best, cost), np.where(better, via, parent)


@nge.algorithm(**PATH)
def most_reliable(graph, source, weight):
    yield from relax(graph, source, 1.0, 0.0, lambda cost: cost * weight)


@nge.algorithm(**PATH)
def minimax(graph, source, weight):
    yield from relax(graph, source, 0.0, np.inf, lambda cost: np.maximum(cost, weight))


@nge.algorithm(**PATH)
def squared(graph, source, weight):
    yield from relax(graph, source, 0.0, np.inf, lambda cost: cost + weight * weight)


@nge.algorithm(**PATH)
def timetable(graph, source, weight):
    """An edge opens at the time of its weight, and takes one unit to cross."""
    yield from relax(graph, source, 0.0, np.inf, lambda cost: np.maximum(cost, weight) + 1)


@nge.algorithm(**PATH)
def battery(graph, source, weight):
    def left(charge):
        return np.where(charge >= weight, charge - weight, -np.inf)

    yield from relax(graph, source, 2.0, -np.inf, left)


@nge.algorithm(**PATH | dict(inputs=PATH["inputs"] | dict(toll=nge.Scalar())))
def with_tolls(graph, source, weight, toll):
    yield from relax(graph, source, 0.0, np.inf, lambda cost: cost + weight + toll[graph.receivers])


@nge.algorithm(**PATH | dict(inputs=PATH["inputs"] | dict(closed=nge.Mask(on="edge"))))
def with_closures(graph, source, weight, closed):
    yield from relax(graph, source, 0.0, np.inf, lambda c: np.where(closed, np.inf, c + weight))


@nge.algorithm(
    inputs=PATH["inputs"],
    hints=dict(active=nge.Mask(), **PATH["hints"], hops=nge.Scalar()),
    outputs=dict(cost=nge.Scalar(), hops=nge.Scalar(), far=nge.Scalar(on="graph")),
)
def with_hops(graph, source, weight):
    """Several scalars and a mask a node, and an output that is no hint."""
    hops, before = np.zeros(graph.num_nodes), np.inf
    for state in relax(graph, source, 0.0, np.inf, lambda cost: cost + weight):
        active, before = state["cost"] < before, state["cost"]
        hops = np.where(active & (before > 0), hops[state["parent"]] + 1, hops)
        yield dict(state, active=active, hops=hops)
    return dict(far=before[np.isfinite(before)].max())


@nge.algorithm(
    inputs=dict(source=nge.OneNode()), hints=dict(colour=nge.Categorical(3)), outputs=("colour",)
)
def alternate(graph, source):
    """Colours the layers of a breadth-first search 1, 2, 1 and so on."""
    colour = (np.arange(graph.num_nodes) == source).astype(int)
    while True:
        yield dict(colour=colour)
        seen, _ = graph.max_incoming(colour[graph.senders])
        if not ((colour == 0) & (seen > 0)).any():
            return
        colour = np.where((colour == 0) & (seen > 0), 3 - seen, colour)


@nge.algorithm(
    inputs=dict(source=nge.OneNode()), hints=dict(paths=nge.Scalar()), outputs=("paths",)
)
def count_paths(graph, source):
    """It sums over in-edges."""
    paths = (np.arange(graph.num_nodes) == source).astype(float)
    while True:
        yield dict(paths=paths)
        total = np.bincount(graph.receivers, paths[graph.senders])
        if not ((paths == 0) & (total > 0)).any():
            return
        paths = np.where(paths == 0, total, paths)


def within(graph, source, offers):
    """The least cost under `offers(cost)`, which are for each node."""
    cost = np.where(np.arange(graph.num_nodes) == source, 0.0, np.inf)
    while True:
        yield dict(cost=cost)
        lower = np.minimum(cost, offers(cost))
        if (lower == cost).all():
            return
        cost = lower


COST = dict(hints=dict(cost=nge.Scalar()), outputs=("cost",))


@nge.algorithm(inputs=PATH["inputs"] | dict(budget=nge.Scalar(on="graph")), **COST)
def on_a_budget(graph, source, weight, budget):
    """Only a path that costs just the budget tells < from <=."""

    def offers(cost):
        offer = cost[graph.senders] + weight
        return graph.min_incoming(np.where(offer <= budget, offer, np.inf))[0]

    yield from within(graph, source, offers)


@nge.algorithm(inputs=PATH["inputs"], **COST)
def upstream(graph, source, weight):
    """Only a directed graph tells it from a search along the edges."""

    def offers(cost):
        least = np.full(graph.num_nodes, np.inf)
        np.minimum.at(least, graph.senders, np.maximum(cost[graph.receivers], weight))
        return least

    yield from within(graph, source, offers)


@nge.algorithm(inputs=dict(source=nge.OneNode(), slope=nge.Scalar(on="edge", signed=True)), **COST)
def steepest(graph, source, slope):
    """Only a negative slope shows the absolute value."""
    yield from within(
        graph, source, lambda c: graph.min_incoming(np.maximum(c[graph.senders], abs(slope)))[0]
    )


@nge.algorithm(inputs=dict(source=nge.OneNode()), **COST)
def nearby(graph, source):
    """Only a deep graph reaches the limit."""
    yield from within(
        graph,
        source,
        lambda c: graph.min_incoming(np.where(c < 35, c + 1, np.inf)[graph.senders])[0],
    )


@nge.algorithm(inputs=dict(source=nge.OneNode()), **COST)
def avoiding_hubs(graph, source):
    """Only a node of just that degree pins the bound down."""
    is_quiet = np.bincount(graph.receivers) - 1 < 23
    yield from within(
        graph,
        source,
        lambda c: np.where(is_quiet, graph.min_incoming(c[graph.senders] + 1)[0], np.inf),
    )


@nge.algorithm(
    inputs=dict(a=nge.Scalar(on="graph", integer=True), b=nge.Scalar(on="graph", integer=True)),
    hints=dict(x=nge.Scalar(on="graph", integer=True), y=nge.Scalar(on="graph", integer=True)),
    outputs=("x",),
    max_steps=lambda graph: 40,
)
def euclid(graph, a, b):
    while b:
        yield dict(x=a, y=b)
        a, b = b, a % b
    yield dict(x=a, y=b)


@nge.algorithm(
    inputs=dict(key=nge.Scalar(signed=True)),
    hints=dict(value=nge.Scalar(), i=nge.OneNode()),
    outputs=("value",),
)
def selection_sort(key):
    """It keeps no hint for the item that it selects."""
    for i in range(len(key)):
        yield dict(value=key, i=i)
        least = i + key[i:].argmin()
        key[[i, least]] = key[[least, i]]


@nge.algorithm(
    inputs=dict(start=nge.Scalar()),
    hints=dict(heat=nge.Scalar()),
    outputs=("heat",),
    max_steps=lambda graph: 200,
)
def cooling(graph, start):
    """Constants, a sum, and a stop that reads how far the numbers move."""
    heat = start
    while True:
        yield dict(heat=heat)
        mean = np.bincount(graph.receivers, heat[graph.senders]) / np.bincount(graph.receivers)
        if np.abs(0.6 * mean - heat).max() < 0.01:
            return
        heat = 0.6 * mean
