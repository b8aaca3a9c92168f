"""Algorithms and a processor as a user would write them, on the public API alone."""

import dataclasses

import haiku as hk
import jax
import numpy as np

import nge


@nge.algorithm(
    inputs=dict(source=nge.OneNode(), weight=nge.Scalar(on="edge")),
    hints=dict(cost=nge.Scalar(), parent=nge.Pointer()),
    outputs=("cost", "parent"),
)
def cheapest_path(graph, source, weight):
    cost = np.where(np.arange(graph.num_nodes) == source, 0.0, np.inf)
    parent = np.arange(graph.num_nodes)
    while True:
        yield dict(cost=cost, parent=parent)
        best, via = graph.min_incoming(cost[graph.senders] + weight)
        better = best < cost
        if not better.any():
            return
        cost, parent = np.where(better, best, cost), np.where(better, via, parent)


KINDS = {
    f"{name}_{on}": kind(on)
    for on in ("node", "edge", "graph")
    for name, kind in dict(
        scalar=nge.Scalar, mask=nge.Mask, category=lambda on: nge.Categorical(3, on)
    ).items()
} | dict(one=nge.OneNode(), pointer=nge.Pointer())


FAR_KINDS = dict(
    scalar_pair=nge.Scalar(on="pair"),
    mask_pair=nge.Mask(on="pair"),
    category_pair=nge.Categorical(3, on="pair"),
    pointer_pair=nge.Pointer(on="pair"),
    far=nge.Pointer(to="any"),
    one_edge=nge.OneEdge(),
    one=nge.OneNode(),
)


@nge.algorithm(
    inputs={f"given_{name}": probe for name, probe in KINDS.items()},
    hints=KINDS | dict(floor=nge.Scalar()),
    outputs=KINDS | dict(any_set=nge.Mask(on="graph")),
)
def copy_every_kind(graph, **given):
    """Copies an input of every kind and location into a hint."""
    floor = np.full(graph.num_nodes, -np.inf)
    yield {name: probe.blank(graph) for name, probe in KINDS.items()} | dict(floor=floor)
    yield {name: given[f"given_{name}"] for name in KINDS} | dict(floor=floor)
    return dict(any_set=given["given_mask_node"].any())


@nge.algorithm(
    inputs={f"given_{name}": probe for name, probe in FAR_KINDS.items()},
    hints=FAR_KINDS,
    outputs=list(FAR_KINDS),
)
def copy_far_kinds(graph, **given):
    """The same for the kinds that reach past a node's neighbours."""
    yield {name: probe.blank(graph) for name, probe in FAR_KINDS.items()}
    yield {name: given[f"given_{name}"] for name in FAR_KINDS}


@nge.algorithm(
    inputs=dict(key=nge.Scalar()), hints=dict(smaller=nge.Pointer(to="any")), outputs="smaller"
)
def ranks(key):
    """Each item points to the next smaller one."""
    smaller, order = np.arange(len(key)), np.argsort(key, kind="stable")
    yield dict(smaller=smaller)
    smaller[order[1:]] = order[:-1]
    yield dict(smaller=smaller)


@nge.algorithm(
    inputs=dict(left=nge.Text(), right=nge.Text()),
    hints=dict(same=nge.Mask()),
    outputs=dict(same=nge.Mask(), length=nge.Scalar(on="graph", integer=True)),
)
def common_prefix(left, right):
    yield dict(same=np.zeros(len(left), bool))
    same = (left == right) & np.isfinite(left)
    yield dict(same=same)
    return dict(length=np.logical_and.accumulate(same).sum())


@nge.algorithm(
    inputs={},
    hints=dict(near=nge.Mask(on="pair"), via=nge.Pointer(on="pair")),
    outputs=("near", "via"),
)
def hops(graph):
    """Which pairs are at most two edges apart, and the lowest node between them."""
    near, via = np.eye(graph.num_nodes, dtype=bool), nge.Pointer(on="pair").blank(graph)
    yield dict(near=near, via=via)
    near[graph.senders, graph.receivers] = True
    yield dict(near=near, via=via)
    between = near[:, None, :] & near.T
    further = between.any(-1)
    yield dict(near=further, via=np.where(further & ~near, between.argmax(-1), via))


@dataclasses.dataclass(frozen=True)
class ReluProcessor:
    hidden_size: int = 8

    def __call__(self, graph, nodes, edges):
        sent = nge.aggregation.at_senders(graph, hk.Linear(self.hidden_size)(nodes))
        return nge.aggregation.aggregate(graph, jax.nn.relu(sent + edges), "max")
