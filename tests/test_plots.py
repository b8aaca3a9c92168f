import jax
import networkx as nx
import numpy as np
import pytest

import nge
from nge.graphs.labelled import LabelledGraph

GRAPH = nx.relabel_nodes(nx.cycle_graph(5), {1: r"$\oops$"})


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def test_the_errors_of_each_step_are_marked(tropical):
    right = nge.plots.steps(nge.replay(tropical, "bfs", GRAPH, source=0))
    assert titles(right) == [f"bfs, step {t}" for t in (1, 2, 3)] + ["model: all right"] * 3
    assert right._repr_png_().startswith(b"\x89PNG")

    model = nge.Model("bfs", nge.Tropical())
    untrained = nge.Trained(model, model.init(jax.random.key(0)))
    wrong = nge.replay(untrained, "bfs", GRAPH, source=0, allow_inexact=True)
    errors = (wrong.guesses[-1]["reachable"] != wrong.truths[-1]["reachable"]).sum()
    assert titles(nge.plots.steps(wrong))[-1] == f"model: {errors} wrong"
    assert (
        nge.check(untrained, "bfs", GRAPH, source=0, allow_inexact=True).num_right == 5 - errors < 5
    )
    assert "<img" in nge.plots.animation(wrong)._repr_html_()


@pytest.mark.parametrize(
    ("task", "spoiled", "key", "title"),
    [
        ("floyd_warshall", "distance", "Orange row and column", "1 wrong"),
        ("mst_kruskal", "in_forest", "Orange edge", "wrong in_forest"),
        ("heapsort", "order", "Arrows", "1 wrong"),
        ("kmp_matcher", "match", "Orange ring", "wrong match"),
        ("graham_scan", "in_hull", "Colour: in_hull", "1 wrong"),
    ],
)
def test_every_kind_is_drawn_with_its_error(task, spoiled, key, title):
    instance = next(nge.sample(nge.algorithms.from_name(task), 5))
    states, labelled = list(instance.states()), LabelledGraph.of(instance.graph)
    rights = [{k: np.ones(v.shape, bool) for k, v in state.items()} for state in states]
    rights[-1][spoiled].flat[0] = False
    replay = nge.Replay(
        instance.algorithm, labelled, instance.inputs, states, states, rights, True, True
    )
    figure = nge.plots.steps(replay, count=1)
    assert titles(figure)[-1] == f"model: {title}"
    assert key in figure.get_supxlabel()


def test_a_graph_too_large_to_see_is_refused(tropical):
    with pytest.raises(nge.Error, match="up to 1,000 nodes"):
        nge.plots.steps(nge.replay(tropical, "bfs", nx.star_graph(1000), source=0))


def test_traces_and_scores_display_as_tables_with_their_text_escaped(tropical):
    family = nge.pieces_of(GRAPH, name="<b>")
    (instance,) = nge.sample(nge.algorithms.bfs, 5, families=family)
    assert "(&lt;b&gt;), 3 steps</p><table>" in instance.trace()._repr_html_()
    assert repr(instance.trace()).splitlines()[-1].split() == ["3", *"11111"]
    assert "whole_graph" in nge.score(tropical, [instance])._repr_html_()


def test_no_curve_is_cut_off():
    accuracies = dict(easy={"whole_graph": 1.0}, hard={"whole_graph": 0.2})
    figure = nge.plots.learning_curves([dict(step=1, loss=1.0, validation=accuracies)])
    low, high = figure.axes[1].get_ylim()
    assert low < 0.2 < 1 < high
