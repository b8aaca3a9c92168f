"""Checkpoints: one `.npz` file of arrays and JSON, replaced atomically. Nothing is pickled."""

import contextlib
import os
import pathlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import filelock

from nge import hosts
from nge.algorithms import Algorithm
from nge.devices import check_back_end
from nge.errors import Error
from nge.files import read_npz, write_npz
from nge.io import migrations
from nge.io.description import describe_model, plain, rebuild_model
from nge.learner import Model, Trained
from nge.stored import Checkpoint, flatten

FORMAT_VERSION = 2
FILE_NAME = "checkpoint.npz"

Folder = str | os.PathLike[str]

_LOCK_NAME = ".lock"


def save(trained: Trained, path: Folder) -> None:
    """Saves a model in a new or empty folder. `train` does this by itself."""
    folder = pathlib.Path(path).expanduser()

    def claim_and_write() -> None:
        with claim(folder):
            write(folder, trained)

    hosts.on_first(claim_and_write)


def load(path: Folder, *, algorithms: Sequence[Algorithm] = (), processor: Any = None) -> Trained:
    """Opens the best weights of a run, or its rules.

    Args:
        path: The run's folder, or the checkpoint file in it.
        algorithms: Those that are the user's own. A checkpoint never makes nge import code.
        processor: Likewise, if it is the user's own. A class is built with the saved fields.
    """
    check_back_end()
    checkpoint = read(path)
    return restore(rebuild_model(checkpoint.header["model"], algorithms, processor), checkpoint)


def restore(model: Model, checkpoint: Checkpoint) -> Trained:
    """The model with what a checkpoint of any format says that it has learned."""
    if checkpoint.header["format_version"] == 1:
        return model.learner.migrate(model, checkpoint)
    return model.learner.restore(model, checkpoint)


def write(
    folder: pathlib.Path,
    trained: Trained,
    header: Mapping[str, Any] | None = None,
    trees: Mapping[str, Any] | None = None,
) -> None:
    """Saves a model, with any further plain data and trees of arrays."""
    learned, its_trees = trained.model.learner.store(trained.params)
    own = dict(format_version=FORMAT_VERSION, model=describe_model(trained.model), learned=learned)
    arrays = flatten({**its_trees, **(trees or {})})
    write_npz(folder / FILE_NAME, plain({**own, **(header or {})}), arrays)


def read(path: Folder) -> Checkpoint:
    """Reads the checkpoint in a folder, or the given file."""
    file = pathlib.Path(path).expanduser()
    file = file / FILE_NAME if file.is_dir() else file
    header, arrays = read_npz(file, "checkpoint", "model", FORMAT_VERSION)
    if header["format_version"] == 1:
        header = migrations.from_format_1(header)
    return Checkpoint(file, header, arrays)


@contextlib.contextmanager
def claim(folder: pathlib.Path, *, resume: bool = False) -> Iterator[None]:
    """Holds a folder that is new or empty, or has a checkpoint to resume, against other writers.

    The system frees the lock of a process that dies.
    """
    _check_is_free(folder, resume)  # Not even a lock is put among a stranger's files.
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / _LOCK_NAME).acquire(blocking=False)
    except filelock.Timeout:
        raise Error(
            f"Another run is using {folder}. Wait for it to end, or give another checkpoint_path."
        ) from None
    with held:
        _check_is_free(folder, resume)
        for left_by_a_kill in _partial_files(folder):
            left_by_a_kill.unlink()
        yield


def _check_is_free(folder: pathlib.Path, resume: bool) -> None:
    if not folder.exists() or (resume and (folder / FILE_NAME).exists()):
        return
    if not folder.is_dir() or {*folder.iterdir()} - {folder / _LOCK_NAME, *_partial_files(folder)}:
        raise Error(
            f"{folder} is not an empty folder, and nothing in it will be overwritten. Give another "
            "checkpoint_path, or go on with the run in it: --resume, or resume=True in Python."
        )


def _partial_files(folder: pathlib.Path) -> list[pathlib.Path]:
    return [*folder.glob("checkpoint.*npz.*.partial"), *folder.glob("metrics.jsonl.*.partial")]
