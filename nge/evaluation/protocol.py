"""The standard test: sample unseen graphs of some sizes and families, and score on them."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

from nge.algorithms import Algorithm
from nge.data import Instance, sample
from nge.data.sampling import Families, Sizes, Split, resolve_sizes
from nge.errors import Error, check_count, check_keywords
from nge.evaluation.scores import GraphScores, Scores
from nge.evaluation.scoring import score
from nge.learner import Model, Trained
from nge.probes import Mask


def evaluate(
    trained: Trained,
    num_nodes: Sizes = 100,
    *,
    families: Families | None = None,
    num_graphs: int | None = None,
    split: Split = "test",
    seed: int = 0,
    tolerance: float | None = None,
    explain: bool = False,
) -> Scores:
    """Scores every task of a model on sampled graphs.

    Args:
        num_nodes: One size or several.
        families: By default, each task's own.
        num_graphs: Graphs for each family and size: by default 20, falling to 3 on large sizes.
        tolerance: A scalar is right within this share of its own true value. Up to 1e-9, nothing
            but the algorithm's own answer is right, not even another optimal pointer. The default
            is `trained.tolerance(task)`: 0.01 for a network, and 0 or 1e-9 for rules.
        explain: Also score the explanations of every task that has exactly one node mask.
    """
    sizes = _checked_sizes(trained.model, num_nodes)
    for task in trained.model.algorithms:
        if task.examples:
            raise Error(
                f"{task.name} is a list of examples, and has no answers for new graphs. To score "
                "it on others, give nge.score the instances of a task of the same name."
            )

    def instances(algorithm: Algorithm) -> Iterator[Instance]:
        for size in sizes:
            count = min(max(5000 // size, 3), 20) if num_graphs is None else num_graphs
            yield from sample(algorithm, size, count, families=families, split=split, seed=seed)

    graphs: list[GraphScores] = []
    for algorithm in trained.model.algorithms:
        scored = score(trained, instances(algorithm), tolerance=tolerance).graphs
        if explain and algorithm.shows_steps and list(algorithm.hints.values()).count(Mask()) == 1:
            explained = trained.model.learner.score_explanations(trained, instances(algorithm))
            pairs = zip(scored, explained, strict=True)
            scored = [each._replace(metrics={**each.metrics, **more}) for each, more in pairs]
        graphs += scored
    return Scores(graphs)


def check_test(model: Model, **settings: Any) -> None:
    """Meets a bad keyword of `evaluate` before there is a trained model to score."""
    defaults = {k: each.default for k, each in inspect.signature(evaluate).parameters.items()}
    check_keywords("a test", settings, list(defaults)[1:])
    test = defaults | settings
    if test["num_graphs"] is not None:
        check_count("num_graphs", test["num_graphs"])
    smallest = min(_checked_sizes(model, test["num_nodes"]))
    for task in model.algorithms:
        list(sample(task, smallest, families=test["families"], split=test["split"]))


def _checked_sizes(model: Model, num_nodes: Sizes) -> Sequence[int]:
    sizes = resolve_sizes(num_nodes)
    model.check_size(max(sizes), model.algorithms)
    return sizes
