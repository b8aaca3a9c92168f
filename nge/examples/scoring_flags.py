"""The flags that say how `run` and `score` test a model."""

from collections.abc import Mapping
from typing import Any

from absl import flags

import nge
from nge.evaluation.protocol import check_test
from nge.examples import command

Tests = Mapping[str, Mapping[str, Any]]
"""For each task's name, the keywords of `nge.evaluate`."""

FLAGS = flags.FLAGS
flags.DEFINE_list("test_lengths", None, "Sizes of the test graphs. Default: mostly 20,100,1500.")
flags.DEFINE_list("test_families", None, "Their families. Default: each task's own.")
flags.DEFINE_integer("test_graphs", None, "For each family and size. Default: 20 down to 3.", 1)
flags.DEFINE_enum("test_split", "test", ["test", "validation"], "Use validation while you tune.")
flags.DEFINE_bool("explain", False, "Also score the explanations of each task's one node mask.")
flags.DEFINE_bool("by_family", False, "Show each family in the table. results.json always does.")


def tests(model: nge.Model) -> Tests:
    """What the flags ask for. A bad setting is met now, and not after the training."""
    if FLAGS.explain and model.learner.is_readable:
        raise nge.Error("--explain has no meaning for rules, which nge.describe prints.")
    if FLAGS.explain and isinstance(model.processor, nge.TripletGMPNN):
        raise nge.Error("--explain has no meaning for TripletGMPNN, whose messages ignore edges.")
    found = {task.name: _test(model, task) for task in model.algorithms if not task.examples}
    for name, test in found.items():
        check_test(nge.Model(model.task(name), model.learner), **test)
    return found


def score(tests: Tests, trained: nge.Trained, seed: int, verbose: bool = False) -> nge.Scores:
    """Scores each task on its own test graphs."""
    if not tests:
        raise nge.Error("A list of examples has no test graphs. Score it with nge.score.")
    graphs: list[Any] = []
    for name, test in tests.items():
        if verbose:
            command.say(f"Scoring {name} on {', '.join(map(str, test['num_nodes']))} nodes.")
        alone = nge.Model(trained.model.task(name), trained.model.learner)
        graphs += nge.evaluate(nge.Trained(alone, trained.params), seed=seed, **test).graphs
    return nge.Scores(graphs)


def _test(model: nge.Model, task: nge.Algorithm) -> dict[str, Any]:
    limit = model.learner.max_nodes or max(task.test_sizes)
    usual = [size for size in task.test_sizes if size <= limit] or [limit]
    return dict(
        num_nodes=usual if FLAGS.test_lengths is None else command.whole_numbers("test_lengths"),
        families=task.families if FLAGS.test_families is None else FLAGS.test_families,
        num_graphs=FLAGS.test_graphs,
        explain=FLAGS.explain,
        split=FLAGS.test_split,
    )
