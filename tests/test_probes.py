import networkx as nx
import numpy as np
import pytest
from tasks import FAR_KINDS, KINDS, common_prefix, hops, ranks

import nge
from nge.algorithms import bellman_ford, bfs, dijkstra
from nge.algorithms.definition import DidNotStop
from nge.data.shrinking import shrink_weights


def task(name="task", inputs=(), steps=0, **declared):
    def generator(g, **inputs):
        for _ in range(1 + steps):
            yield dict(done=False)

    generator.__name__ = name
    hints = dict(done=nge.Mask(on="graph"))
    return nge.algorithm(inputs=dict(inputs), hints=hints, outputs="done", **declared)(generator)


@pytest.mark.parametrize("probe", [*(KINDS | FAR_KINDS).values(), nge.Text()], ids=str)
def test_a_kind_accepts_what_it_draws_and_survives_packing(probe):
    graphs = [each.graph for each in nge.sample(bfs, [1, 6, 33], families="erdos_renyi")]
    rng, packing, probes = np.random.default_rng(0), nge.Packing(graphs), dict(x=probe)
    for draw in (probe.blank, lambda graph: probe.sample(rng, graph)):
        states = [dict(x=probe.check("x", draw(graph), graph)) for graph in graphs]
        packed = packing.pack(probes, states)
        np.testing.assert_equal([packing.unpack(probes, packed, i) for i in range(3)], states)


def test_a_packed_edge_is_its_cell_and_a_packed_pair_names_packed_nodes():
    packing = nge.Packing([nge.Graph.path(2), nge.Graph.path(3)])
    probes = dict(edge=nge.OneEdge(), via=nge.Pointer(on="pair"))
    states = [dict(edge=-1, via=np.eye(2, dtype=int)), dict(edge=4, via=np.eye(3, dtype=int))]
    packed, graph = packing.pack(probes, states), packing.graph_batch()
    none, cell = packed["edge"]
    assert (none, graph.senders.flat[cell]) == (-1, 4)
    assert graph.receivers[cell % len(graph.receivers)] == 3
    assert packed["via"][3, :3].tolist() == [2, 3, 2]


@pytest.mark.parametrize(
    ("probe", "value", "message"),
    [
        (nge.Pointer(to="any"), [0, 3, 0], r"x\[1\] is 3"),
        (nge.Pointer(), [2, 1, 2], 'no edge 2 -> 0.*to="any"'),
        (nge.Mask(on="pair"), 2 * np.eye(3)[::-1], r"x\[0, 2\] is 2"),
        (nge.Scalar(on="pair"), [[1, 2, 3], [1]], "unequal length"),
        (nge.OneEdge(), 7, "x is 7.*0 to 6"),
        (nge.Text(), "abcd", "at most 3 letters"),
        (nge.Text(), [1, np.inf, 2], "only past its end"),
        (nge.Text(), [0.5], "whole numbers"),
    ],
)
def test_a_bad_value_is_named(probe, value, message):
    with pytest.raises(nge.Error, match=message):
        probe.check("x", value, nge.Graph.path(3))


def test_a_task_without_a_graph_runs_on_its_items():
    assert not ranks.takes_graph and task().takes_graph
    assert ranks(key=[3, 1, 2])["smaller"].tolist() == [2, 1, 1]
    assert common_prefix(left="añb", right="añcde")["length"] == 2
    both = nge.joint(ranks, common_prefix)
    assert both(key=[2, 1], left="a", right=[97, 5])["length"] == 1
    with pytest.raises(nge.Error, match="key has 0"):
        ranks(key=[])
    with pytest.raises(nge.Error, match="by name: key"):
        ranks([3, 1, 2])


def test_a_family_may_be_a_dict_of_inputs_and_the_rest_are_drawn_by_kind():
    (drawn,) = nge.sample(common_prefix, 5)
    assert (drawn.family, drawn.drawn_by_kind) == ("sequence", {"left", "right"})
    assert drawn.graph.senders.tolist() == nge.Graph.path(5).senders.tolist()
    (given,) = nge.sample(common_prefix, 3, families=lambda rng, size: dict(left="ab"))
    assert given.inputs["left"].tolist() == [97, 98, np.inf]
    assert given.drawn_by_kind == {"right"}


def test_families_and_test_sizes_follow_the_declaration():
    trees, both = task("trees", families="tree"), task("both", families=["grid", "tree"])
    assert [each.family for each in nge.sample(both, 5)] == ["grid", "tree"]
    assert nge.joint(both, bfs, trees).families == ("tree",)
    assert nge.joint(bfs, ranks).families == nge.graphs.PAPER_FAMILIES
    with pytest.raises(nge.Error, match="share none"):
        next(nge.sample(nge.joint(trees, task(families="grid")), 5))
    quadratic = task(max_steps=lambda graph: graph.num_nodes**2)
    assert bfs.test_sizes == (20, 100, 1500)
    assert (
        hops.test_sizes == quadratic.test_sizes == nge.joint(bfs, hops).test_sizes == (20, 32, 64)
    )


def test_pairs_are_refused_at_once_past_their_limit():
    with pytest.raises(nge.Error, match="at most 1,024 nodes"):
        next(nge.sample(hops, 10**9))


def test_running_into_the_cap_has_its_own_error():
    with pytest.raises(DidNotStop):
        next(nge.sample(task(steps=9), 3)).trace()


def test_a_shared_weight_is_signed_only_if_it_is_in_every_part():
    weight = nge.Scalar(on="edge", weight_unit=True, signed=True)
    one, other = task("one", dict(weight=weight)), task("other", dict(weight=weight))
    assert nge.joint(one, other).inputs["weight"].signed
    assert not nge.joint(one, dijkstra, other).inputs["weight"].signed


def test_parallel_edges_have_one_order_in_both_directions():
    graph = nge.Graph.from_edges(2, [1, 0, 1], [0, 1, 0])
    assert graph.origins.tolist() == [-1, 0, 1, 2, 0, 1, 2, -1]


def test_weights_do_not_shrink_where_that_would_break_a_promise():
    def shrinks(algorithm, **given):
        def family(rng, size):
            return nge.Graph.from_edges(3, *np.transpose(nx.cycle_graph(3).edges)), given

        instances, rng = (
            list(nge.sample(algorithm, 3, 9, families=family)),
            np.random.default_rng(0),
        )
        after = [shrink_weights(each, 0.01, rng).inputs["weight"] for each in instances]
        return not np.array_equal(after, [each.inputs["weight"] for each in instances])

    guided = task(inputs=dict(bellman_ford.inputs, bound=nge.Scalar(weight_unit=True)))
    assert shrinks(guided) and shrinks(bellman_ford, weight=np.ones(9))
    assert not shrinks(guided, bound=np.ones(3))
    assert not shrinks(bellman_ford, weight=np.arange(9) - 1)
