"""Named sets of ordinary settings."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from nge.algorithms import BUILT_IN, PAPER_VARIANTS, Algorithm, from_name
from nge.learner import Learner, Model
from nge.neural.processors import MPNN, Processor


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Settings for `Model` and for `train`, and the algorithms that stand in for others.

    Use one as `nge.train(recipe.model("bfs+bellman_ford"), **recipe.training)`.
    """

    step: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    training: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    variants: Mapping[str, Algorithm] = dataclasses.field(default_factory=dict)

    def model(
        self,
        algorithms: str | Sequence[str],
        processor: Processor | Learner = MPNN(),  # noqa: B008  (It is immutable.)
        **settings: Any,
    ) -> Model:
        """The model for the named tasks. `settings` override the recipe's."""
        names = [algorithms] if isinstance(algorithms, str) else algorithms
        tasks = [from_name(name, BUILT_IN | dict(self.variants)) for name in names]
        return Model(tasks, processor, **{**self.step, **settings})


RECIPES = dict(
    default=Recipe(),
    # Its Bellman-Ford is told the longest shortest path, so this is a baseline and no more.
    paper=Recipe(
        step=dict(
            carry_latent=True,
            keep_gate=False,
            relative_scalars=False,
            local_units=False,
            relational=False,
            termination="each_node",
            scalar_loss="squared",
            # The paper leaves these open.
            scalar_weight=100.0,
            logit_scale=30.0,
        ),
        training=dict(
            train_graphs=100,
            validation_graphs=5,
            shrink_weights=1.0,
            learning_rate=5e-4,
            schedule="constant",
            l1_penalty=0.0,
            eval_every=0,
            patience=10,
            select_by="pointers",
            # And these.
            train_steps=5280,  # 60 epochs.
            first_eval=30,
            batch_size=8,
            hint_teacher_forcing=1.0,
            latent_dropout=0.1,
        ),
        variants=PAPER_VARIANTS,
    ),
)
