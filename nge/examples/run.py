"""Trains a model, scores it on larger graphs and saves it.

python -m nge.examples.run --algorithms=bfs,bellman_ford
"""

import functools
import pathlib
import secrets
import time
from typing import Any

import jax
from absl import flags

import nge
from nge.examples import command, run_flags, scoring_flags
from nge.examples.scoring_flags import Tests
from nge.io.runs import RESULTS_NAME

FLAGS = flags.FLAGS
_PLOT = command.define_plot_flag(
    "Draw the curves and an execution, in the run's folder or =FOLDER."
)
flags.DEFINE_bool("tensorboard", False, "Write the metrics to the run's folder for TensorBoard.")
flags.DEFINE_bool("distributed", False, "This is one of several hosts of a cluster that JAX knows.")
flags.DEFINE_string("coordinator", None, "Or else the first host's address:port, given to all.")
flags.DEFINE_integer("num_hosts", None, "With --coordinator: how many hosts there are.", 1)
flags.DEFINE_integer("host_index", None, "With --coordinator: which one this is, from 0.", 0)


def run() -> None:
    """Does what the flags say."""
    _join_hosts()
    model, settings = run_flags.model(), run_flags.train_settings()
    tests = scoring_flags.tests(model)
    if FLAGS.resume and not FLAGS.checkpoint_path:
        raise nge.Error("--resume needs the --checkpoint_path of the run.")
    folder = pathlib.Path(FLAGS.checkpoint_path or _fresh_folder()).expanduser()
    if FLAGS.seeds is not None:
        _sweep(model, settings, tests, folder)
    elif FLAGS.workers:
        raise nge.Error("--workers has no meaning without --seeds.")
    else:
        _run_once(model, settings, folder)


def _run_once(model: nge.Model, settings: dict[str, Any], folder: pathlib.Path) -> None:
    pictures = command.plot_folder(_PLOT, folder)
    callback = nge.to_tensorboard(folder / "tensorboard") if FLAGS.tensorboard else None

    trained = nge.train(
        model, checkpoint_path=folder, resume=FLAGS.resume, callback=callback, **settings
    )
    is_first_host = jax.process_index() == 0
    if is_first_host and model.learner.is_readable:
        print(nge.describe(trained), end="\n\n")
    if model.learner.failures(trained.params):
        raise nge.Error(f"Not all was learned, so nothing is scored. The model is in {folder}")
    if not (tests := scoring_flags.tests(trained.model)):  # Invented hints may limit the sizes.
        return command.say(f"A list of examples has no test graphs. The model is in {folder}")
    scores = scoring_flags.score(tests, trained, FLAGS.seed, verbose=is_first_host)
    if is_first_host:
        print(scores.table(by_family=FLAGS.by_family))
        scores.save(folder / RESULTS_NAME, keep_earlier=True)
        command.say(f"The model, its log and results.json are in {folder}")
        if pictures:
            _draw(trained, scores, tests, folder, pictures)


def _sweep(model: nge.Model, settings: dict[str, Any], tests: Tests, folder: pathlib.Path) -> None:
    if FLAGS.tensorboard or _PLOT.value not in (None, "false"):
        raise nge.Error("--plot and --tensorboard show one run, so give --seed and not --seeds.")
    result = nge.sweep(
        model,
        command.whole_numbers("seeds", least=0),
        test=functools.partial(scoring_flags.score, tests),
        checkpoint_path=folder,
        resume=FLAGS.resume,
        workers=FLAGS.workers,
        **settings,
    )
    if jax.process_index() == 0:
        print(result.table(by_family=FLAGS.by_family))
        command.say(f"Each seed's run, sweep.json and sweep.tex are in {folder}")
    if result.failures:
        raise nge.Error(f"{len(result.failures)} of {len(result.seeds)} seeds failed.")


def _draw(
    trained: nge.Trained, scores: nge.Scores, tests: Tests, folder: pathlib.Path, to: pathlib.Path
) -> None:
    for name, test in tests.items():
        task = trained.model.task(name)
        size = min(25, max(task.test_sizes))
        drawn = nge.sample(
            task, size, families=test["families"], split=test["split"], seed=FLAGS.seed
        )
        each = min(
            drawn, key=lambda instance: instance.family != "grid"
        )  # A grid is easiest to read.
        command.save_pictures(nge.replay(trained, task, each.graph, **each.inputs), to)
    nge.plots.learning_curves(folder).savefig(to / "learning_curves.png")
    nge.plots.accuracy_by_size(scores).savefig(to / "accuracy_by_size.png")
    command.say(f"The pictures are in {to}")


def _join_hosts() -> None:
    given = FLAGS.coordinator, FLAGS.num_hosts, FLAGS.host_index
    if given == (None, None, None):
        if FLAGS.distributed:
            try:
                jax.distributed.initialize()
            except ValueError as error:
                raise nge.Error(f"JAX found no cluster, so give --coordinator: {error}") from error
    elif None in given or FLAGS.host_index >= FLAGS.num_hosts:
        raise nge.Error("Give --coordinator, --num_hosts and a --host_index below it together.")
    else:  # Without a bind address, the coordinator would listen on every interface.
        jax.distributed.initialize(*given, coordinator_bind_address=FLAGS.coordinator)


def _fresh_folder() -> str:
    return f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


if __name__ == "__main__":
    flags.adopt_module_key_flags(run_flags)
    flags.adopt_module_key_flags(scoring_flags)
    command.start(run, if_interrupted="To go on, add --resume and the run's --checkpoint_path.")
