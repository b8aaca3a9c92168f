"""A model is some tasks and a learner. Scoring, execution and checkpoints know no more of one."""

import abc
import contextlib
import dataclasses
import functools
import pathlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
from jaxtyping import Array, Float

from nge.algorithms import Algorithm, State, resolve_algorithms
from nge.data import Instance, Problem
from nge.errors import Error, check_choice
from nge.lookup import find
from nge.memory import memory_limit
from nge.probes import Location
from nge.progress import Reporter
from nge.stored import Checkpoint

PackedState = dict[str, Array]

IMPOSSIBLE = -1e4
"""The logarithm of no chance. It is finite, so that a label of 0 times it is 0."""

LEARNERS = dict(network="nge.neural.network:Network", rules="nge.rules.tropical:Tropical")
"""Imported at first use, so that a program of rules never loads Haiku or optax."""

_LEAST_BYTES_A_NODE = 100


class Prediction(NamedTuple):
    """What a step gives.

    Attributes:
        latent: Whatever the learner carries to its next step besides the state.
        stop: Positive where the model decides to stop.
        soft: What a network's loss needs.
    """

    state: PackedState
    latent: Any
    stop: Float[Array, " graphs"]
    soft: Any = None


class Stage(NamedTuple):
    """How far a run on one graph has come. Its state is not packed."""

    num_steps: int
    halted: bool
    state: State


Runner = Callable[[Instance, State], Iterator[Stage]]
"""Runs an instance from an initial state, and yields a few times a second and at the end."""


class Settings(Protocol):
    """A learner's checked settings for one run."""

    @property
    def num_nodes(self) -> Any:
        """The size or sizes of the training graphs, never None."""

    @property
    def families(self) -> Any:
        """Their families, or None for each task's own."""

    def to_dict(self) -> dict[str, Any]:
        """What a checkpoint records, and a resumed run must repeat."""


@dataclasses.dataclass(frozen=True)
class Session:
    """What `train` gives a learner for the length of one run.

    Attributes:
        folder: The run's folder, if it is saved.
        saved: The checkpoint that the run goes on from, if it does.
        trained: The model in that checkpoint.
        log: The records so far, those from before the checkpoint included.
    """

    reporter: Reporter
    folder: pathlib.Path | None = None
    write: Callable[["Trained", Mapping[str, Any], Mapping[str, Any]], None] | None = None
    saved: Checkpoint | None = None
    trained: "Trained | None" = None
    log: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def save(
        self,
        trained: "Trained",
        record: dict[str, Any],
        progress: Mapping[str, Any] | None = None,
        **trees: Any,
    ) -> None:
        """Logs a record of `step`, `loss` and `validation`, and replaces the checkpoint.

        On resuming, `progress` is in `saved.header["progress"]`, and `saved.restore` gives `trees`.
        """
        self.log.append(record)
        if self.write:
            self.write(trained, {**(progress or {}), "log": self.log}, trees)


class Learner(abc.ABC):
    """A way to learn from traces and to take steps. `params` are whatever it has learned."""

    rescales_weights: ClassVar[bool] = False
    """Whether `execute` must divide a user's weights by the largest."""

    is_readable: ClassVar[bool] = True
    """Whether `describe` can say what it has learned. Then it has no need of explanations."""

    @property
    def backend(self) -> str | None:
        """The JAX back end that it needs in place of the default."""
        return None

    @property
    def max_nodes(self) -> int | None:
        """The size of the largest graph that it takes, if it works on all pairs of nodes."""
        return None

    def numerics(self) -> contextlib.AbstractContextManager[Any]:
        """A context in which JAX keeps the precision that it needs."""
        return contextlib.nullcontext()

    def as_shown(self, algorithm: Algorithm) -> Algorithm:
        """A task, without what this learner is not to see of it."""
        return algorithm

    def check_size(self, num_nodes: int, algorithms: Sequence[Algorithm]) -> None:  # noqa: B027
        """Refuses a graph on which it cannot run one of some tasks."""

    def check_instance(  # noqa: B027
        self, params: Any, instance: Instance, allow_inexact: bool
    ) -> None:
        """Refuses a user's input on which what was learned cannot be trusted."""

    def runner(self, params: Any, instance: Instance, num_runs: int) -> Runner | None:
        """A faster way than `stepper` to make so many runs on this graph, if it has one."""
        return None

    def initial_latent(self, problem: Problem) -> Any:
        """What it carries into its first step, besides the initial state."""
        return None

    def latents(
        self, params: Any, algorithm: Algorithm, problem: Problem, state: PackedState, latent: Any
    ) -> dict[Location, Array]:
        """The vectors that it computes at each place during the step from `state`."""
        raise Error(f"{type(self).__name__} is no network, so it has no latents.")

    def failures(self, params: Any) -> list[str]:
        """What it did not learn: a sentence for each task that it knows to be wrong."""
        return []

    def as_algorithm(self, params: Any, algorithm: Algorithm) -> Algorithm:
        """What it has learned for a task, as an algorithm with steps."""
        raise Error(f"A {type(self).__name__} has no rules, so it is no algorithm.")

    def to_dict(self) -> dict[str, Any]:
        """How it was built, as plain data for a checkpoint."""
        return {}

    @classmethod
    def from_dict(cls, description: Mapping[str, Any], processor: Any) -> "Learner":
        """Undoes `to_dict`. `processor` is what the user gave to `load`."""
        return cls()

    @abc.abstractmethod
    def check_settings(self, **settings: Any) -> Settings:
        """The keywords of `train`, checked. Any that is not its own is an error."""

    @abc.abstractmethod
    def fit(self, model: "Model", settings: Any, session: Session) -> "Trained":
        """Learns the model's tasks, or what remains of them after `session.trained`."""

    @abc.abstractmethod
    def store(self, params: Any) -> tuple[Any, Mapping[str, Any]]:
        """Its part of a checkpoint: plain data for `header["learned"]`, and trees by name."""

    @abc.abstractmethod
    def restore(self, model: "Model", checkpoint: Checkpoint) -> "Trained":
        """Undoes `store`."""

    @classmethod
    @abc.abstractmethod
    def migrate(cls, model: "Model", checkpoint: Checkpoint) -> "Trained":
        """`restore` for format 1, whose header has been through `io.migrations`."""

    @abc.abstractmethod
    def tolerance(self, params: Any, algorithm: Algorithm) -> float:
        """The default tolerance of its scores."""

    @abc.abstractmethod
    def init(self, key: Array, algorithms: Sequence[Algorithm]) -> Any:
        """The params before any learning."""

    @abc.abstractmethod
    def stepper(
        self, params: Any, algorithm: Algorithm, problem: Problem
    ) -> Callable[..., Prediction]:
        """Does once what all steps share, and returns the step `(state, latent) -> Prediction`."""

    @abc.abstractmethod
    def describe(self, params: Any, algorithm: Algorithm) -> list[str]:
        """What it has learned, as lines of text."""

    @abc.abstractmethod
    def score_explanations(
        self, trained: "Trained", instances: Iterable[Instance]
    ) -> Iterable[Mapping[str, float]]:
        """For each instance, how well its predictions can be explained."""


@dataclasses.dataclass(frozen=True, init=False)
class Model:
    """A learner for some tasks, before it has learned them.

    Args:
        algorithms: One task or several, as algorithms or their names.
        processor: The processor that a network's tasks share, by default `MPNN()`; or
            `Tropical()`, which learns rules in place of a network.
        **settings: For a network, the fields of `StepSettings`. Any learner takes
            `hint_mode="none"`, and then sees only the tasks' inputs and answers.
    """

    algorithms: tuple[Algorithm, ...]
    learner: Learner

    def __init__(
        self,
        algorithms: Algorithm | str | Sequence[Algorithm | str],
        processor: Any = None,
        **settings: Any,
    ) -> None:
        tasks = tuple(resolve_algorithms(algorithms))
        if not tasks:
            raise Error("A model needs one or more algorithms.")
        names = [task.name for task in tasks]
        if len(set(names)) < len(names):
            raise Error(f"Each task needs its own name, but these are: {', '.join(names)}.")
        if not isinstance(processor, Learner):
            if not any(task.shows_steps for task in tasks):
                settings.setdefault("hint_mode", "none")
            processor = find(LEARNERS["network"]).around(processor, **settings)
        elif settings == dict(hint_mode="none"):
            tasks = tuple(task.without_hints() for task in tasks)
        elif settings:
            kind = type(processor).__name__
            raise Error(f"{', '.join(settings)} cannot apply to {kind}, which is no network.")
        object.__setattr__(self, "algorithms", tuple(map(processor.as_shown, tasks)))
        object.__setattr__(self, "learner", processor)

    @property
    def processor(self) -> Any:
        """What was given as `processor`."""
        return getattr(self.learner, "processor", self.learner)

    @property
    def settings(self) -> Any:
        """A network's `StepSettings`, or None."""
        return getattr(self.learner, "settings", None)

    def numerics(self) -> contextlib.AbstractContextManager[Any]:
        """A context in which JAX keeps the precision that this model needs.

        nge enters it by itself. A loop of your own needs it to put a problem on a device.
        """
        return self.learner.numerics()

    def task(self, algorithm: Algorithm | str) -> Algorithm:
        """The model's task with the given name, or with the given algorithm's."""
        tasks = {task.name: task for task in self.algorithms}
        name = algorithm if isinstance(algorithm, str) else algorithm.name
        check_choice("algorithm for this model", name, tasks)
        return tasks[name]

    def check_size(self, num_nodes: int, algorithms: Sequence[Algorithm] = ()) -> None:
        """Refuses a graph that is too large for this machine, the learner, or some task."""
        if num_nodes * _LEAST_BYTES_A_NODE > (memory := memory_limit()):
            raise Error(
                f"A graph of {num_nodes:,} nodes cannot fit in {memory / 1e9:.3g} GB of memory."
            )
        for algorithm in algorithms:
            algorithm.check_size(num_nodes)
        self.learner.check_size(num_nodes, algorithms)

    @functools.partial(jax.jit, static_argnums=0)
    def init(self, key: Array) -> Any:
        """Draws the initial weights."""
        return self.learner.init(key, self.algorithms)

    def initial_latent(self, problem: Problem) -> Any:
        """What the model carries into its first step, besides the initial state."""
        return self.learner.initial_latent(problem)

    def step(
        self,
        params: Any,
        algorithm: Algorithm,
        problem: Problem,
        state: PackedState,
        latent: Any = None,
        *more: Any,
        **options: Any,
    ) -> Prediction:
        """Predicts the next state. `latent` is the last prediction's, or None at the first step.

        A network also takes `key`, for a processor that is random in training, and
        `edge_strength`, which weakens its messages from 1 for whole to 0 for absent.
        """
        self.check_size(problem.graph.nodes_of_graph.shape[1])
        latent = self.initial_latent(problem) if latent is None else latent
        with self.numerics():
            return self.learner.stepper(params, algorithm, problem)(state, latent, *more, **options)


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    """A model with what it has learned: a network's weights, or rules."""

    model: Model
    params: Any = dataclasses.field(repr=False)

    def tolerance(self, algorithm: Algorithm) -> float:
        """The default tolerance of a task's scores."""
        return self.model.learner.tolerance(self.params, self.model.task(algorithm))

    def as_algorithm(self, algorithm: Algorithm | str) -> Algorithm:
        """The rules found for a task, as an algorithm whose traces can teach a network."""
        return self.model.learner.as_algorithm(self.params, self.model.task(algorithm))


def describe(trained: Trained) -> str:
    """The rules that a tropical model has learned, and how they were tested."""
    model = trained.model
    tasks = ([t.name, *model.learner.describe(trained.params, t)] for t in model.algorithms)
    return _Lines("\n".join("\n  ".join(lines) for lines in tasks))


class _Lines(str):
    """Text that a prompt or a notebook shows as lines, without `print`."""

    __repr__ = str.__str__
