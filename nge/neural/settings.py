"""The settings of a training run."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal

import optax

from nge.algorithms import Algorithm, resolve_algorithms
from nge.data.sampling import Families, Sizes, resolve_families, resolve_sizes
from nge.errors import Error, check_choice, check_count, check_number, check_positive, check_switch
from nge.graphs import Family

_DEFAULT_TRAINING_NODES = 70_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainSettings:
    """Everything besides the model that decides which weights a run ends with.

    Attributes:
        num_nodes: The size or sizes of the training and validation graphs.
        families: Their families, as names or functions; by default, each task's own.
        train_graphs: Training graphs for each family and size; by default, 70,000 nodes in all.
        fresh_samples: Keep taking new graphs, from worker processes, and not a fixed set.
        validation_graphs: Validation graphs for each family and size.
        shrink_weights: Half of the training graphs have each `weight_unit` weight shrunk by a
            random factor from this to 1, since real weights span more than U[0.2, 1].
        train_steps: The number of updates. Each takes one batch for every task.
        batch_size: Graphs in a batch.
        learning_rate: Adam's peak rate.
        schedule: A short warm-up and a cosine decay, or a constant rate.
        grad_clip_max_norm: The greatest norm of a gradient; 0 for no limit.
        l1_penalty: The weight in the loss of the sum of all absolute weights.
        hint_teacher_forcing: The chance that a step is shown the true state.
        latent_dropout: The chance that a step's carried latents are set to zero. A network then
            cannot count steps in them, and stop where the training graphs did.
        eval_every: Updates between validations, each of which saves a checkpoint; 0 for an epoch.
        first_eval: No validation comes before this many epochs, so early stopping cannot end a
            run that is merely slow to start.
        patience: Stop after this many validations without a better one; 0 for never.
        select_by: The outputs whose validation scores pick the best weights: all of them, or
            only the pointers of a task that has some.
        curriculum: Tasks that train the processor first, each alone until it is perfect on
            validation. They are no part of the final model.
        freeze_processor: Train only the encoders and decoders.
        seed: Seeds the graphs, the initial weights and the order of the batches.
    """

    num_nodes: Sizes = 20
    families: Families | None = None
    train_graphs: int | None = None
    fresh_samples: bool = False
    validation_graphs: int = 20
    shrink_weights: float = 0.01
    train_steps: int = 12_000
    batch_size: int = 32
    learning_rate: float = 1.5e-2
    schedule: Literal["cosine", "constant"] = "cosine"
    grad_clip_max_norm: float = 1.0
    l1_penalty: float = 3e-4
    hint_teacher_forcing: float = 1.0
    latent_dropout: float = 0.0
    eval_every: int = 1000
    first_eval: int = 0
    patience: int = 0
    select_by: Literal["outputs", "pointers"] = "outputs"
    curriculum: Algorithm | str | Sequence[Algorithm | str] = ()
    freeze_processor: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        resolve_sizes(self.num_nodes)
        if self.families is not None:
            resolve_families(self.families)
        check_choice("schedule", self.schedule, ("cosine", "constant"))
        for name in ("validation_graphs", "train_steps", "batch_size"):
            check_count(name, getattr(self, name))
        if self.train_graphs is not None:
            check_count("train_graphs", self.train_graphs)
        for name in ("eval_every", "first_eval", "patience", "seed"):
            check_count(name, getattr(self, name), least=0)
        check_choice("select_by", self.select_by, ("outputs", "pointers"))
        self.curriculum_tasks()
        for name in ("learning_rate", "grad_clip_max_norm", "l1_penalty"):
            check_number(name, getattr(self, name))
        for name in ("hint_teacher_forcing", "latent_dropout"):
            check_number(name, getattr(self, name), most=1)
        check_positive("shrink_weights (1 shrinks no weight)", self.shrink_weights, most=1)
        for name in ("fresh_samples", "freeze_processor"):
            check_switch(name, getattr(self, name))

    def families_of(self, task: Algorithm) -> dict[str, Family]:
        """The families of a task's training and validation graphs."""
        return resolve_families(self.families or task.families)

    def num_graphs(self, task: Algorithm) -> int:
        """The size of a task's fixed training set."""
        sizes, num_families = resolve_sizes(self.num_nodes), len(self.families_of(task))
        each = self.train_graphs or math.ceil(_DEFAULT_TRAINING_NODES / (sum(sizes) * num_families))
        return each * len(sizes) * num_families

    def curriculum_tasks(self) -> list[Algorithm]:
        """`curriculum`, with its names looked up."""
        return resolve_algorithms(self.curriculum)

    def optimizer(self) -> optax.GradientTransformation:
        """Adam with these settings' schedule and clipping."""
        rate: Any = self.learning_rate
        if self.schedule == "cosine":
            steps = self.train_steps
            warm_up = min(100, steps // 10)
            rate = optax.warmup_cosine_decay_schedule(0, rate, warm_up, steps, rate / 5000)
        clip = optax.clip_by_global_norm(self.grad_clip_max_norm or math.inf)
        # One vector for all the weights: a few large operations rather than hundreds of tiny ones.
        return optax.flatten(optax.chain(clip, optax.adam(rate)))

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain data."""
        own = {field.name: getattr(self, field.name) for field in dataclasses.fields(TrainSettings)}
        return own | dict(
            num_nodes=list(resolve_sizes(self.num_nodes)),
            families=self.families and list(resolve_families(self.families)),
            curriculum=[task.name for task in self.curriculum_tasks()],
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class FitSettings(TrainSettings):
    """The settings, with what `train` was given as `optimizer` and found in `init_from`."""

    own_optimizer: optax.GradientTransformation | None = None
    initial_processor: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.own_optimizer is not None and not hasattr(self.own_optimizer, "init"):
            raise Error(f"optimizer must be such as optax.adam(1e-3), not {self.own_optimizer!r}.")
        if self.freeze_processor and self.initial_processor is None and not self.curriculum:
            raise Error(
                "freeze_processor needs a trained processor: give init_from or a curriculum."
            )

    def optimizer(self) -> optax.GradientTransformation:
        return self.own_optimizer or super().optimizer()
