"""Trains any model: checks the settings, opens the run's folder, and lets the learner fit."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from nge.data.sampling import resolve_sizes
from nge.devices import check_back_end
from nge.errors import Error
from nge.io.checkpoints import Folder
from nge.io.runs import RunFolder
from nge.learner import Model, Session, Settings, Trained
from nge.progress import Reporter


def train(
    model: Model,
    *,
    optimizer: Any = None,
    init_from: Trained | Folder | None = None,
    checkpoint_path: Folder | None = None,
    resume: bool = False,
    callback: Callable[[Mapping[str, Any]], None] | None = None,
    verbose: bool = True,
    **settings: Any,
) -> Trained:
    """Trains a model, and returns it with the weights that validated best, or with its rules.

    Args:
        optimizer: An optax transformation to replace Adam, with its rate, schedule and clipping.
        init_from: A network or a run's folder, whose processor weights this run starts from.
        checkpoint_path: A new or empty folder to save the run in. Without one nothing is saved.
        resume: Go on with the run in that folder, if it has begun. The settings must be the same.
        callback: Called after each validation with its record in the log.
        verbose: Show progress on standard error. What was not learned is said in any case.
        **settings: The learner's own, such as `num_nodes` and `seed`. A network's are the
            fields of `TrainSettings`.
    """
    settings |= dict(optimizer=optimizer, init_from=init_from)
    checked = checked_settings(model, settings, checkpoint_path, resume)
    reporter = Reporter(verbose, callback)
    with contextlib.ExitStack() as stack:
        session = Session(reporter)
        if checkpoint_path is not None:
            folder = stack.enter_context(RunFolder(checkpoint_path, model, checked))
            session = folder.open(reporter, resume)
        trained = model.learner.fit(model, checked, session)
    for failure in model.learner.failures(trained.params):
        reporter.warn(failure)
    return trained


def checked_settings(
    model: Model, settings: Mapping[str, Any], checkpoint_path: Folder | None, resume: bool
) -> Settings:
    """The learner's settings, if a run can start with them."""
    check_back_end()
    absent = {name for name in ("optimizer", "init_from") if settings.get(name) is None}
    checked = model.learner.check_settings(**{k: v for k, v in settings.items() if k not in absent})
    model.check_size(max(resolve_sizes(checked.num_nodes)), model.algorithms)
    if resume and checkpoint_path is None:
        raise Error("To resume, give the checkpoint_path of the run.")
    return checked
