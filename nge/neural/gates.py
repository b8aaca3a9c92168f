"""Gates: each decides where some hints take their decoded values and where they stay."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping

import haiku as hk
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.algorithms import Algorithm
from nge.learner import PackedState
from nge.neural.heads import Head, OneNodeHead, RelativeScalarHead
from nge.neural.heads.local import MISSED_MOVE_COST, LocalScalarHead
from nge.neural.linear import Readout
from nge.neural.protocol import LossTerm
from nge.probes import Location

_SCALE = 30.0
_FIRST_THRESHOLD = 1e-4
_SHARPNESS = 3.0
_SMALL_MOVE = _SHARPNESS * math.log(8)


@dataclasses.dataclass(frozen=True)
class KeepGate:
    """The gate of the hints that change together: one algorithm's, at one location.

    For each relative scalar x, which it "watches", let m = |decoded x - old x| be the move and
    t a learned threshold. With d a linear decoder of its own, the gate is

        open = 3 log(m / t) > hysteresis, or 30 d(z, h) > 0
        hint = decoded if open else old

    Regression pins m down far more finely than a classifier could place a boundary.

    A decoder that is a little off would move a node again and again, and the run would never stop.
    So a node's hysteresis starts at 0, and a move of less than 8 t sets it to 3 log(2 m / t): that
    node's next move must then be twice as large.
    """

    on: Location
    hints: tuple[str, ...]
    watched: Mapping[str, Head]

    def logits(self, readout: Readout, state: PackedState, decoded: PackedState) -> list[Array]:
        """One logit for each watched hint, then the linear one. Any that is positive opens it."""
        logits = []
        for name, head in self.watched.items():
            new, old = jax.lax.stop_gradient((decoded[name], state[name]))
            move = jnp.where(new == old, 0, jnp.abs(new - old))
            if isinstance(head, LocalScalarHead):
                log_ratio = jnp.log(move / head.thresholds(name, old))
            else:
                learned = _SCALE * hk.get_parameter(f"threshold_{name}", (), init=jnp.zeros)
                log_ratio = jnp.log(jnp.clip(move, 1e-9, 1) / _FIRST_THRESHOLD) - learned
            logits.append(_SHARPNESS * log_ratio)
        return [*logits, _SCALE * readout(self.hints[0], self.on, role="gate")[..., 0]]

    def apply(
        self, logits: list[Array], hysteresis: Array, state: PackedState, decoded: PackedState
    ) -> tuple[PackedState, Array]:
        """The gated hints' next values, and each node's next hysteresis, as a logit."""
        is_open = logits[-1] > 0
        if self.watched:
            move = functools.reduce(jnp.maximum, logits[:-1])
            is_open |= move > hysteresis
            is_small = (move > hysteresis) & (move < _SMALL_MOVE)
            raised = jax.lax.stop_gradient(move + _SHARPNESS * math.log(2)).astype(hysteresis.dtype)
            hysteresis = jnp.where(is_small, raised, hysteresis)
        return {
            name: jnp.where(is_open, decoded[name], state[name]) for name in self.hints
        }, hysteresis

    def loss_terms(
        self,
        logits: list[Array],
        before: PackedState,
        after: PackedState,
        terms: Mapping[str, LossTerm],
    ) -> dict[str, LossTerm]:
        """Each logit's cross-entropy with "it changes", and `terms` limited to where it does."""
        changes = {name: after[name] != before[name] for name in self.hints}
        changed = _any(changes.values())
        own = {
            name: terms[name]._replace(counts=changed)
            for name in self.hints
            if name not in self.watched
        }
        for name, logit in zip(self.watched, logits, strict=False):
            if isinstance(self.watched[name], LocalScalarHead):
                continue  # The head trains its own threshold.
            cost = jnp.where(changes[name], MISSED_MOVE_COST, 1)
            own[f"move of {name}"] = LossTerm(
                self.on, cost * optax.sigmoid_binary_cross_entropy(logit, changes[name])
            )
        unwatched = ~_any(changes[name] for name in self.watched)
        linear = optax.sigmoid_binary_cross_entropy(logits[-1], changed)
        return own | {f"gate of {self.hints[0]}": LossTerm(self.on, linear, unwatched)}


@dataclasses.dataclass(frozen=True)
class ChoiceGate:
    """For `OneNode(joins=...)`: the chosen node joins the mask, and alone takes new values.

    hint_i = decoded_i if i is the chosen node, else old_i
    """

    choice: str
    head: OneNodeHead
    hints: tuple[str, ...]

    def logits(self, readout: Readout, state: PackedState, decoded: PackedState) -> list[Array]:
        """None: the choice has a decoder already."""
        return []

    def apply(
        self, logits: list[Array], hysteresis: Array, state: PackedState, decoded: PackedState
    ) -> tuple[PackedState, Array]:
        """The gated hints' next values, and `hysteresis` as it was."""
        chosen = self.head.marks(decoded[self.choice])
        new = {
            name: True if name == self.head.probe.joins else decoded[name] for name in self.hints
        }
        return {name: jnp.where(chosen, new[name], state[name]) for name in self.hints}, hysteresis

    def loss_terms(
        self,
        logits: list[Array],
        before: PackedState,
        after: PackedState,
        terms: Mapping[str, LossTerm],
    ) -> dict[str, LossTerm]:
        """The hints' `terms`, limited to the true choice."""
        return {
            name: terms[name]._replace(counts=self.head.marks(after[self.choice]))
            for name in self.hints
        }


Gate = KeepGate | ChoiceGate


def gates(algorithm: Algorithm, heads: Mapping[str, Head], *, keep: bool) -> list[Gate]:
    """The gates that an algorithm declares and, if `keep`, those for its other hints."""
    found: list[Gate] = []
    for group in algorithm.hint_groups:
        free = {name: heads[name] for name in group}
        for choice, head in list(free.items()):
            if isinstance(head, OneNodeHead) and head.probe.joins:
                on_nodes = tuple(name for name in group if heads[name].probe.on == "node")
                found.append(ChoiceGate(choice, head, on_nodes))
                free = {name: head for name, head in free.items() if name not in on_nodes}
        for on in dict.fromkeys(head.probe.on for head in free.values() if keep and head.gated):
            hints = tuple(name for name, head in free.items() if head.gated and head.probe.on == on)
            watched = {k: heads[k] for k in hints if isinstance(heads[k], RelativeScalarHead)}
            found.append(KeepGate(on, hints, watched))
    return found


def _any(flags: Iterable[Array]) -> Array:
    return functools.reduce(jnp.logical_or, flags, jnp.bool_(False))
