"""A model as plain data, and back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from nge.algorithms import Algorithm, find_saved
from nge.data.sampling import resolve_families
from nge.errors import Error, check_choice
from nge.learner import LEARNERS, Learner, Model, Settings
from nge.lookup import find


def describe_model(model: Model) -> dict[str, Any]:
    """What a checkpoint records, in the form in which JSON gives it back."""
    algorithms = {each.name: _describe_algorithm(each) for each in model.algorithms}
    return plain(
        dict(learner=_name(model.learner), algorithms=algorithms) | model.learner.to_dict()
    )


def describe_settings(model: Model, settings: Settings) -> dict[str, Any]:
    """Likewise for a run's settings, with the families that each task really gets."""
    families = {
        task.name: list(resolve_families(settings.families or task.families))
        for task in model.algorithms
    }
    return plain(settings.to_dict() | dict(families=families))


def rebuild_model(
    description: Mapping[str, Any], algorithms: Sequence[Algorithm], processor: Any
) -> Model:
    """The described model, from nge's own parts and those that the user supplies."""
    tasks = [
        find_saved(name, algorithms)
        if saved["hints"]
        else find_saved(name, algorithms).without_hints()
        for name, saved in description["algorithms"].items()
    ]
    check_choice("learner in the checkpoint", description["learner"], LEARNERS)
    model = Model(tasks, find(LEARNERS[description["learner"]]).from_dict(description, processor))
    for part, given in describe_model(model).items():
        if found := differences(description[part], given):
            raise Error(f"The checkpoint was made with other {part} settings: {'; '.join(found)}.")
    return model


def differences(saved: Any, given: Any, name: str = "") -> list[str]:
    """Says where two descriptions differ. What `saved` lacks is newer than it, and passes."""
    if isinstance(saved, dict) and isinstance(given, dict) and saved.keys() <= given.keys():
        paths = {key: f"{name}.{key}".lstrip(".") for key in saved}
        return [each for key in saved for each in differences(saved[key], given[key], paths[key])]
    if isinstance(saved, dict) and isinstance(given, dict):
        saved, given = list(saved), list(given)
    return [] if saved == given else [f"{name or 'it'} was {saved}, not {given}"]


def plain(value: Any) -> Any:
    """`value` after a round trip through JSON. Numpy scalars become numbers, functions names."""

    def convert(each: Any) -> Any:
        return (
            each.tolist()
            if hasattr(each, "tolist")
            else getattr(each, "__name__", type(each).__name__)
        )

    return json.loads(json.dumps(value, default=convert))


def _describe_algorithm(algorithm: Algorithm) -> dict[str, Any]:
    """The probes in order, since that is the order of the encoder's weights."""
    algorithm = algorithm.declared or algorithm  # Invented hints are part of what was learned.
    probes = {**algorithm.inputs, **algorithm.predicted}
    kinds = {name: dict(kind=type(probe).__name__, **vars(probe)) for name, probe in probes.items()}
    return dict(inputs=list(algorithm.inputs), hints=list(algorithm.hints), probes=kinds)


def _name(learner: Learner) -> str:
    paths = {f"{kind.__module__}:{kind.__name__}" for kind in type(learner).__mro__}
    return next(name for name, path in LEARNERS.items() if path in paths)
