"""A decoder selects among options: values that it can copy, searches, and learned sums."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Shaped

from nge.learner import IMPOSSIBLE
from nge.neural.relational.formulas import Formulas

_CLOSE = 0.01
_SNAP = 0.003
_LASSO = 0.003
_STAND_IN = -12.0
_DETOUR = -1.0
_SMOOTHING = 0.003
_LEAST_SHARE = 0.1


class Options(NamedTuple):
    """Some values for each place.

    Attributes:
        log_chances: For a true value, the log-probability that each option gives it.
    """

    values: Shaped[Array, "*places options"]
    log_chances: Callable[[Array], Float[Array, "*places options"]]


def copies(values: Array) -> Options:
    """Values that are there to be read."""
    return Options(values, lambda truth: jnp.where(values == truth[..., None], 0, IMPOSSIBLE))


class Sums(NamedTuple):
    """Learned linear maps of what a place reads. The second is fitted where the first is wrong.

    Attributes:
        values: Their results, then any that were taken over. No gradient leads to their weights.
        fitted: The two results before rounding.
        size: The sum of the magnitudes of their weights.
    """

    values: Float[Array, "*places sums"]
    fitted: Float[Array, "*places 2"]
    size: Float[Array, ""]
    is_whole: bool

    @classmethod
    def of(cls, name: str, numbers: Array, is_whole: bool) -> "Sums":
        """Two sums of the numbers, whose weights start at zero."""
        weights = hk.get_parameter(f"sums_{name}", (numbers.shape[-1] + 1, 2), init=jnp.zeros)
        # A weight that training has all but brought to zero, a half or one is taken to be that.
        fixed = jax.lax.stop_gradient(weights)
        halves = jnp.round(2 * fixed) / 2
        fixed = jnp.where(jnp.abs(fixed - halves) < _SNAP, halves, fixed)
        fitted, values = (numbers @ each[:-1] + each[-1] for each in (weights, fixed))
        values = jnp.round(values) if is_whole else values
        return cls(values, fitted, jnp.abs(weights[:-1]).sum(), is_whole)

    def fits(self, truth: Array, old: Array) -> Bool[Array, "*places sums"]:
        """Which of them give the truth."""
        if self.is_whole:
            return self.values == truth[..., None]
        # An inexact sum must not replace a value that stays, or no run would come to rest.
        return (jnp.abs(self.values - truth[..., None]) < _CLOSE) & (truth != old)[..., None]

    def log_chances(self, truth: Array, old: Array) -> Array:
        """Until one fits, the closest stands in, so that a selection can learn to want it."""
        errors = jnp.abs(self.values - truth[..., None])
        stand_in = jnp.where(errors <= errors.min(-1, keepdims=True), _STAND_IN, IMPOSSIBLE)
        return jnp.where(self.fits(truth, old), 0, stand_in)

    def loss(self, truth: Array, old: Array, share: Array) -> Array:
        """Their absolute error at each place, weighted by `share`, and a lasso."""
        errors = jnp.abs(self.fitted - jnp.where(jnp.isfinite(truth), truth, 0)[..., None])
        second = jnp.where(self.fits(truth, old)[..., 0], 0, errors[..., 1])
        return share * (errors[..., 0] + second) + _LASSO * self.size


class Selection(NamedTuple):
    """A softmax over some options and then the sums. The very first keeps the `old` value."""

    logits: Float[Array, "*places options"]
    options: Sequence[Options]
    sums: Sums | Formulas | None
    old: Array

    @property
    def values(self) -> Shaped[Array, "*places options"]:
        """What each option gives."""
        parts = [each.values for each in self.options] + ([self.sums.values] if self.sums else [])
        return jnp.concatenate([each.astype(self.old.dtype) for each in parts], axis=-1)

    def likeliest(self) -> Array:
        """The value of the option with the greatest logit."""
        return jnp.take_along_axis(self.values, self.logits.argmax(-1, keepdims=True), -1)[..., 0]

    def loss(self, truth: Array) -> Array:
        """Less the log-probability of the truth, by whichever option."""
        parts = [each.log_chances(truth) for each in self.options]
        parts += [self.sums.log_chances(truth, self.old)] if self.sums else []
        # Where the value stays, many options give it by chance, and to keep it is the surest.
        is_detour = (truth == self.old)[..., None] & (jnp.arange(self.logits.shape[-1]) > 0)
        log_chances = jnp.concatenate(parts, axis=-1) + _DETOUR * is_detour
        log_shares = jax.nn.log_softmax(self.logits)
        loss = -jax.nn.logsumexp(log_shares + log_chances, axis=-1)
        # Smoothing lets an option that lost early come back once it has learned its part.
        loss -= _SMOOTHING * log_shares.mean(-1)
        return jnp.where(loss < -IMPOSSIBLE / 2, loss, 0)  # If no option can, none is to blame.

    def loss_of_sums(self, truth: Array) -> Array:
        """Their loss, weighted by how much the other options leave to them."""
        assert self.sums
        log_chances = jnp.concatenate([each.log_chances(truth) for each in self.options], axis=-1)
        others, own = jnp.split(self.logits, [log_chances.shape[-1]], axis=-1)
        odds = jax.nn.logsumexp(own, axis=-1) - jax.nn.logsumexp(others + log_chances, axis=-1)
        share = jnp.maximum(jax.lax.stop_gradient(jax.nn.sigmoid(odds)), _LEAST_SHARE)
        return self.sums.loss(truth, self.old, share)
