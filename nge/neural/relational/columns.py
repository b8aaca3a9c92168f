"""Tables of numbers that know what each column measures, and so which may be compared."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from nge.neural.linear import precise_dot
from nge.probes import Probe, Text

_INFINITY = 1e38  # Zero times this is zero, and twice it is finite.


class Label(NamedTuple):
    """What a column holds.

    Attributes:
        name: The probe that it was read from. All texts have one name, as they share an alphabet.
        unit: Numbers in different units are never compared, copied or added.
        is_near: It is compared with every near column in its unit. A far column is compared only
            with the near ones of its name, which keeps the number of facts in bounds.
    """

    name: str
    unit: str
    is_near: bool = True

    @classmethod
    def of(cls, name: str, probe: Any) -> "Label":
        """The label of a scalar's own column."""
        if probe == Text():
            return cls("a text", "letters")
        return cls(name, "weights" if probe.weight_unit else "counts" if probe.integer else "none")

    def compares_with(self, other: "Label") -> bool:
        """Whether the network is shown which of the two is greater."""
        if self.is_near and other.is_near:
            return self.unit == other.unit
        return (self.is_near or other.is_near) and self.name == other.name


@dataclasses.dataclass(frozen=True)
class Columns:
    """Some numbers at each place."""

    values: Float[Array, "*places columns"]
    labels: tuple[Label, ...]

    @classmethod
    def of(cls, shape: Sequence[int], probes: dict[str, Probe], values: Any) -> "Columns":
        """A column for each of some scalars."""
        columns = [jnp.asarray(values[name])[..., None] for name in probes]
        labels = tuple(Label.of(name, probe) for name, probe in probes.items())
        return cls(side_by_side(shape, columns, jnp.float32), labels)

    @classmethod
    def joined(cls, shape: Sequence[int], parts: Iterable["Columns"]) -> "Columns":
        """All their columns, each broadcast over the places of `shape`."""
        parts = list(parts)
        values = side_by_side(shape, [each.values for each in parts], jnp.float32)
        return cls(values, tuple(label for each in parts for label in each.labels))

    def map(self, move: Callable[[Array], Array]) -> "Columns":
        """The same columns at other places."""
        return Columns(move(self.values), self.labels)

    def at(self, nodes: Array) -> "Columns":
        """Of columns on nodes: their values at each of several nodes, and zero at no node."""
        return Columns(read(self.values, nodes), self.labels * nodes.shape[-1])

    def far(self) -> "Columns":
        """The same, to be compared less."""
        return Columns(self.values, tuple(each._replace(is_near=False) for each in self.labels))

    def in_unit(self, unit: str) -> Float[Array, "*places columns"]:
        """The values of the columns in one unit."""
        return self._where(each.unit == unit for each in self.labels)

    def facts(self) -> list[Bool[Array, "*places facts"]]:
        """How the columns compare with each other, and the near ones with zero and infinity."""
        near = self._where(each.is_near for each in self.labels)
        pairs = itertools.combinations(range(len(self.labels)), 2)
        differences = self._differences(pairs)
        return [differences < 0, differences > 0, near == 0, near < 0, jnp.isinf(near)]

    def facts_against(self, other: "Columns") -> list[Bool[Array, "*places facts"]]:
        """How each column compares with each of another table's."""
        shape = jnp.broadcast_shapes(self.values.shape[:-1], other.values.shape[:-1])
        both, own = Columns.joined(shape, [self, other]), len(self.labels)
        differences = both._differences(itertools.product(range(own), range(own, len(both.labels))))
        return [differences < 0, differences > 0]

    def _differences(self, pairs: Iterable[tuple[int, int]]) -> Array:
        """For the pairs of columns that compare. A product is far faster than two gathers."""
        compared = [(i, j) for i, j in pairs if self.labels[i].compares_with(self.labels[j])]
        left, right = np.eye(len(self.labels), dtype=np.float32)[
            np.array(compared, int).reshape(-1, 2).T
        ]
        bounded = jnp.clip(jax.lax.stop_gradient(self.values), -_INFINITY, _INFINITY)
        return precise_dot(bounded, (left - right).T)

    def _where(self, wanted: Iterable[bool]) -> Array:
        """Some of the columns, cut out in runs, which is faster than a gather."""
        edges = np.flatnonzero(np.diff([False, *wanted, False])).reshape(-1, 2)
        runs = [self.values[..., start:stop] for start, stop in edges]
        return side_by_side(self.values.shape[:-1], runs, jnp.float32)


def side_by_side(shape: Sequence[int], parts: Iterable[Array], dtype: Any) -> Array:
    """Tables joined on their last axis, each broadcast over the places of `shape`."""
    whole = [jnp.broadcast_to(part, (*shape, part.shape[-1])).astype(dtype) for part in parts]
    return jnp.concatenate([jnp.zeros((*shape, 0), dtype), *whole], axis=-1)


def read(table: Array, nodes: Array, missing: Any = 0) -> Array:
    """The rows of several nodes side by side, with `missing` for -1."""
    rows = jnp.where(nodes[..., None] < 0, missing, table[jnp.maximum(nodes, 0)])
    return rows.astype(table.dtype).reshape(*nodes.shape[:-1], nodes.shape[-1] * table.shape[-1])


def finite(values: Array) -> Array:
    """Zero in place of an infinity, for arithmetic. The facts say where that was."""
    return jnp.where(jnp.isinf(values), 0, values)
