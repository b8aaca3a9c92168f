"""A run's folder: its checkpoint, from which it can resume, and its log of metrics."""

import contextlib
import json
import pathlib
from collections.abc import Mapping
from typing import Any

from nge import hosts
from nge.errors import Error
from nge.files import replacing
from nge.io import checkpoints
from nge.io.behaviour import changed_behaviour, fingerprints
from nge.io.description import describe_model, describe_settings, differences
from nge.learner import Model, Session, Settings, Trained
from nge.progress import Reporter
from nge.stored import Checkpoint

LOG_NAME = "metrics.jsonl"
RESULTS_NAME = "results.json"


class RunFolder:
    """Where one run is saved, and no other until this one leaves its `with`.

    Of several hosts, only the first reads and writes it.
    """

    def __init__(self, path: checkpoints.Folder, model: Model, settings: Settings) -> None:
        self._path, self._model = pathlib.Path(path).expanduser(), model
        self._header = dict(
            training=describe_settings(model, settings), behaviour=fingerprints(model, settings)
        )
        self._held = contextlib.ExitStack()
        self._older_format: int | None = None

    def __enter__(self) -> "RunFolder":
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def open(self, reporter: Reporter, resume: bool) -> Session:
        """Locks the folder. One that holds anything is refused, unless its run resumes."""
        saved = hosts.on_first(lambda: self._open(resume))
        reporter.say(f"Run folder: {self._path}")
        if saved is None:
            return Session(reporter, self._path, self._save)
        training = saved.header["training"]
        if retired := [name for name in training if name not in self._header["training"]]:
            reporter.say(
                f"The run goes on without what is no longer a setting: {', '.join(retired)}."
            )
        trained = checkpoints.restore(self._model, saved)
        log = list(saved.header["progress"]["log"])
        return Session(reporter, self._path, self._save, saved, trained, log)

    def _open(self, resume: bool) -> Checkpoint | None:
        self._held.enter_context(checkpoints.claim(self._path, resume=resume))
        if not (self._path / checkpoints.FILE_NAME).exists():
            return None
        saved = checkpoints.read(self._path)
        self._check_same_run(saved.header)
        if saved.header["format_version"] < checkpoints.FORMAT_VERSION:
            self._older_format = saved.header["format_version"]
        self._write_log(saved.header["progress"]["log"])
        return saved

    def _save(
        self, trained: Trained, progress: Mapping[str, Any], trees: Mapping[str, Any]
    ) -> None:
        """Replaces the checkpoint, then the log."""

        def write() -> None:
            self._keep_older_format()
            checkpoints.write(self._path, trained, self._header | dict(progress=progress), trees)
            self._write_log(progress["log"])

        hosts.on_first(write)

    def _keep_older_format(self) -> None:
        """A migration may have no place for all that the file held, so a copy stays."""
        if self._older_format:
            with replacing(self._path / f"checkpoint.format_{self._older_format}.npz") as copy:
                copy.write((self._path / checkpoints.FILE_NAME).read_bytes())
            self._older_format = None

    def _write_log(self, log: list[dict[str, Any]]) -> None:
        with replacing(self._path / LOG_NAME) as file:
            file.writelines(f"{json.dumps(record)}\n".encode() for record in log)

    def _check_same_run(self, header: Mapping[str, Any]) -> None:
        if "training" not in header:
            raise Error(f"{self._path} holds a saved model, but no training run to resume.")
        saved, model = header["model"], describe_model(self._model)
        found = (
            differences(saved["learner"], model["learner"], "the learner")
            or differences(list(saved["algorithms"]), list(model["algorithms"]), "algorithms")
            or _common_differences(saved, model)
            + _common_differences(header["training"], self._header["training"])
        )
        if found:
            raise Error(f"To resume {self._path}, repeat its settings: {'; '.join(found)}.")
        if changed := changed_behaviour(header.get("behaviour", {}), self._header["behaviour"]):
            raise Error(
                f"{self._path} cannot resume, because {'; '.join(changed)}. Undo that change, or "
                "train in a new folder."
            )


def seed_folder(sweep: pathlib.Path, seed: int) -> pathlib.Path:
    """Where a sweep keeps one seed's run."""
    return sweep / f"seed_{seed}"


def seed_folders(sweep: pathlib.Path) -> dict[int, pathlib.Path]:
    """The runs of a sweep, by seed. Any other folder has none."""
    found = {each.name.removeprefix("seed_"): each for each in sweep.glob("seed_*/")}
    return dict(sorted((int(seed), each) for seed, each in found.items() if seed.isdecimal()))


def seed_of(path: pathlib.Path) -> int:
    """The seed of a run, or 0 for a model that was saved alone."""
    return checkpoints.read(path).header.get("training", {}).get("seed", 0)


def _common_differences(saved: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    return differences({name: saved[name] for name in saved if name in given}, given)
