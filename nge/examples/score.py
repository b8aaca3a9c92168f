"""Scores a saved run, or each seed of a sweep, and changes nothing in its folder.

python -m nge.examples.score --checkpoint_path=runs/first --test_lengths=64,256
"""

import pathlib

from absl import flags

import nge
from nge.examples import command, scoring_flags
from nge.io import runs

FLAGS = flags.FLAGS
flags.DEFINE_string("checkpoint_path", None, "The folder of a run or of a sweep.")
flags.DEFINE_list("algorithms", None, "The tasks to score, by name. Default: all of the model's.")
flags.DEFINE_list("own", [], "The model's tasks or processor of your own, as my_module:name.")
flags.DEFINE_integer("seed", None, "Seeds the test graphs. Default: the run's own seed.", 0)
flags.DEFINE_enum("format", "table", ["table", "json", "latex"], "What to print.")


def run() -> None:
    """Does what the flags say."""
    if not FLAGS.checkpoint_path:
        raise nge.Error("Give the --checkpoint_path of a run.")
    folder = pathlib.Path(FLAGS.checkpoint_path).expanduser()
    seeds = runs.seed_folders(folder)
    result = _score_sweep(seeds) if seeds else _score(folder)[0]
    if FLAGS.format == "json":
        print(result.to_json())
    else:
        write = result.latex if FLAGS.format == "latex" else result.table
        print(write(by_family=FLAGS.by_family))


def _score_sweep(folders: dict[int, pathlib.Path]) -> nge.Sweep:
    scores, failures = {}, {}
    for seed, folder in folders.items():
        if (folder / runs.RESULTS_NAME).exists():
            scores[seed], failure = _score(folder)
        else:
            failure = "Its run has not finished."
        if failure:
            failures[seed] = failure
    return nge.Sweep(scores, failures)


def _score(folder: pathlib.Path) -> tuple[nge.Scores, str]:
    """A run's scores, and what it did not learn."""
    trained = command.load(folder, [nge.find(each) for each in FLAGS.own])
    model = trained.model
    if FLAGS.algorithms is not None:
        model = nge.Model([model.task(name) for name in FLAGS.algorithms], model.learner)
    tests = scoring_flags.tests(model)
    if failure := " ".join(model.learner.failures(trained.params)):
        command.say(f"Warning: {failure}")
    seed = runs.seed_of(folder) if FLAGS.seed is None else FLAGS.seed
    return scoring_flags.score(tests, trained, seed, verbose=True), failure


if __name__ == "__main__":
    flags.adopt_module_key_flags(scoring_flags)
    command.start(run)
