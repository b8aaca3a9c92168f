"""CLRS brings TensorFlow, so these use stand-ins for its types. The baseline runs the real one."""

import collections

import jax
import numpy as np
import pytest

import nge
from baselines import stored
from baselines.clrs import tables as clrs_tables

Point = collections.namedtuple("Point", "name location type_ data")
Features = collections.namedtuple("Features", "inputs hints lengths")
Feedback = collections.namedtuple("Feedback", "features outputs")

WEIGHTS = np.array([[[0, 0.5, 2, 0], [0.5, 0, 0.5, 0], [2, 0.5, 0, 0], [0, 0, 0, 0]]])
INPUTS = [
    Point("s", "node", "mask_one", np.array([[1.0, 0, 0, 0]])),
    Point("A", "edge", "scalar", WEIGHTS),
    Point("adj", "edge", "mask", (WEIGHTS + np.eye(4) > 0).astype(float)),
]
POINTERS = np.array([[[0.0, 1, 2, 3]], [[0, 0, 0, 3]], [[0, 0, 1, 3]], [[0, 0, 0, 0]]])
HINTS = [Point("pi_h", "node", "pointer", POINTERS)]
FEEDBACK = Feedback(Features(INPUTS, HINTS, [3.0]), [Point("pi", "node", "pointer", POINTERS[2])])


def feedback_of(inputs, outputs, hints=(), lengths=None):
    """One sample. Each probe is given as its name, location, type and value."""

    def points(probes, axis=0):
        return [
            Point(*probe[:3], np.expand_dims(1.0 * np.array(probe[3]), axis)) for probe in probes
        ]

    return Feedback(Features(points(inputs), points(hints, axis=1), lengths), points(outputs))


def scalars(**values):
    return [(name, "node", "scalar", value) for name, value in values.items()]


def graph_of(weights):
    weights = np.array(weights)
    return [
        ("A", "edge", "scalar", weights),
        ("adj", "edge", "mask", weights + np.eye(len(weights)) > 0),
    ]


def strings(first, second):
    marks = [0] * len(first) + [1] * len(second)
    return [
        ("string", "node", "mask", marks),
        ("key", "node", "categorical", np.eye(4)[first + second]),
    ]


def one_node(name, index, num_nodes):
    return name, "node", "mask_one", np.eye(num_nodes)[index]


KEYS = scalars(key=[0.5, 0.1, 0.9])
CHAIN = graph_of([[0, 0, 0], [0, 0, 1], [1, 0, 0]])
ARROWS = np.zeros((4, 4, 4))
ARROWS[:2, 2:] = np.eye(4)[[[1, 0], [0, 1]]]
BY_HAND = [
    ("dfs", CHAIN, [("pi", "node", "pointer", [0, 1, 1])]),
    (
        "topological_sort",
        CHAIN,
        [("topo", "node", "pointer", [0, 2, 0]), one_node("topo_head", 1, 3)],
    ),
    ("strongly_connected_components", CHAIN, [("scc_id", "node", "pointer", [0, 1, 2])]),
    ("mst_kruskal", graph_of(WEIGHTS[0]), [("in_mst", "edge", "mask", WEIGHTS[0] == 0.5)]),
    # Node 1's way back to itself is shorter than its self-loop.
    ("floyd_warshall", graph_of([[0, 1], [1, 3]]), [("Pi", "edge", "pointer", [[0, 0], [1, 0]])]),
    ("heapsort", KEYS, [("pred", "node", "pointer", [1, 1, 0])]),
    (
        "quicksort",
        KEYS,
        [
            ("pred", "node", "permutation_pointer", np.eye(3)[[1, 2, 0]]),
            one_node("pred_mask", 1, 3),
        ],
    ),
    ("minimum", KEYS, [one_node("min", 1, 3)]),
    (
        "binary_search",
        [*scalars(key=[1, 2, 3]), ("target", "graph", "scalar", 2.5)],
        [one_node("return", 2, 3)],
    ),
    (
        "matrix_chain_order",
        scalars(p=[9, 1, 9, 1]),
        [("s", "edge", "pointer", [[0] * 4, [0, 0, 1, 1], [0, 0, 0, 2], [0] * 4])],
    ),
    (
        "optimal_bst",
        scalars(p=[0.1, 0.6, 0], q=[0.1] * 3),
        [("root", "edge", "pointer", [[0, 0, 1], [0, 0, 1], [0] * 3])],
    ),
    ("lcs_length", strings([0, 1], [1, 0]), [("b", "edge", "categorical", ARROWS)]),
    (
        "activity_selector",
        scalars(s=[0, 1, 2], f=[5, 2, 3]),
        [("selected", "node", "mask", [0, 1, 1])],
    ),
    (
        "task_scheduling",
        scalars(d=[1, 1, 2], w=[2, 3, 1]),
        [("selected", "node", "mask", [0, 1, 1])],
    ),
    ("kmp_matcher", strings([0, 1, 2], [1, 2]), [one_node("match", 1, 5)]),
    ("naive_string_matcher", strings([0, 1, 2], [3]), [one_node("match", 3, 4)]),
    (
        "segments_intersect",
        scalars(x=[0, 1, 0, 1], y=[0, 1, 1, 0]),
        [("intersect", "graph", "mask", 1)],
    ),
]


@pytest.mark.parametrize(("name", "inputs", "outputs"), BY_HAND, ids=[each[0] for each in BY_HAND])
def test_our_answers_take_clrss_form(name, inputs, outputs):
    feedback, task = feedback_of(inputs, outputs), nge.clrs.EQUIVALENTS[name]
    (instance,) = given = nge.clrs.instances(feedback, task)
    points = nge.clrs.as_outputs(feedback, given, [task(instance.graph, **instance.inputs)])
    for truth in feedback.outputs:
        np.testing.assert_array_equal(points[truth.name].data, truth.data, strict=True)


def test_all_thirty_have_an_equivalent_and_a_published_score():
    assert len(set(nge.clrs.EQUIVALENTS.values())) == 30
    assert list(clrs_tables.TRIPLET_GMPNN) == list(nge.clrs.EQUIVALENTS)


def test_predictions_come_back_as_clrs_outputs_without_its_hints_or_lengths(trained):
    reversed_, factors = WEIGHTS[:, ::-1, ::-1], np.array([1, 1000])[:, None, None]
    weights = np.concatenate([WEIGHTS, reversed_]) * factors
    inputs = [
        Point("s", "node", "mask_one", np.eye(4)[[0, 3]]),
        Point("A", "edge", "scalar", weights),
        Point("adj", "edge", "mask", weights + np.eye(4) > 0),
    ]
    blind = Feedback(Features(inputs, None, None), [FEEDBACK.outputs[0]._replace(data=None)])
    (point,) = nge.clrs.predict(trained, "bellman_ford", blind).values()
    assert point[:3] == ("pi", "node", "pointer")
    assert point.data.tolist() == [[0, 0, 1, 3], [0, 2, 3, 3]]


def test_a_feedback_becomes_traces_with_its_own_hints():
    (trace,) = nge.clrs.traces(FEEDBACK)
    assert not trace.instance.graph.directed
    assert trace.states["pi_h"].tolist() == POINTERS[[0, 1, 2, 2], 0].tolist()
    assert trace.states["pi"][-1].tolist() == [0, 0, 1, 3]
    assert trace.instance.inputs["A"].sum() == WEIGHTS.sum()
    assert trace.instance.algorithm.hints["pi_h"] == nge.Pointer()


@pytest.mark.parametrize(
    ("hint", "probe"),
    [
        (Point("odd", "edge", "pointer", np.ones((4, 1, 4, 4))), nge.Pointer("pair")),
        (Point("odd", "node", "pointer", np.zeros((4, 1, 4))), nge.Pointer(to="any")),
        (Point("odd", "edge", "scalar", np.arange(64.0).reshape(4, 1, 4, 4)), nge.Scalar("pair")),
    ],
)
def test_a_hint_that_leaves_the_edges_is_kept_whole(hint, probe):
    (trace,) = nge.clrs.traces(FEEDBACK._replace(features=Features(INPUTS, [hint], [3])))
    assert trace.instance.algorithm.hints["odd"] == probe
    np.testing.assert_array_equal(trace.states["odd"][:3], hint.data[:3, 0])


def scan(length):
    hints = [one_node("i", list(range(length)), 3)]
    return feedback_of(KEYS, [one_node("min", 1, 3)], hints, [length])


def test_the_cap_says_nothing_of_the_true_length():
    short, long = (nge.clrs.traces(scan(length))[0] for length in (1, 3))
    assert (short.num_steps, long.num_steps) == (1, 3)
    assert len({t.instance.algorithm.max_steps(t.instance.graph) for t in (short, long)}) == 1


def test_a_task_with_clrss_hints_serves_other_feedback():
    task = nge.clrs.traces(scan(1), max_steps=lambda graph: 5)[0].instance.algorithm
    (trace,) = nge.clrs.traces(scan(3), task)
    assert trace.instance.algorithm is task and trace.states["i"].tolist() == [0, 1, 2, 2]

    model = nge.Model(task, nge.MPNN(hidden_size=4))
    untrained = nge.Trained(model, model.init(jax.random.key(0)))
    short, long = (nge.clrs.predict(untrained, task, scan(length))["min"].data for length in (1, 3))
    assert short.shape == (1, 3) and short.tolist() == long.tolist()
    with pytest.raises(nge.Error, match="has none for this graph"):
        nge.clrs.predict(untrained, task, feedback_of(KEYS, [one_node("min", 1, 3)]))


@pytest.mark.parametrize(
    ("name", "message"), [("bfs", "needs a graph"), ("graham_scan", "needs the input x")]
)
def test_feedback_of_another_algorithm_is_refused(name, message):
    with pytest.raises(nge.Error, match=message):
        nge.clrs.instances(scan(1), nge.clrs.EQUIVALENTS[name])


def test_the_page_shows_the_stored_results():
    assert clrs_tables.page() == clrs_tables.PAGE.read_text(encoding="utf-8")


def test_a_run_that_does_not_stop_is_not_counted_as_exact(tmp_path):
    path = tmp_path / "scores.json"
    for name, stopped in ("bfs", 0.5), ("bfs", 1), ("heapsort", 0.5):
        key = dict(algorithm=name, processor="tropical", seed=0)
        stored.store(path, key, dict(score=1, stopped=stopped, seconds=1))
    assert "exact on 1 of the 2" in clrs_tables.scores(stored.load(path))
