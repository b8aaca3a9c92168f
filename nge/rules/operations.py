"""The operations on values at one place. Their meaning and their words are written only here."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

NONE = -1
"""No node, no edge or no class. A number that is missing is NaN, and a missing fact is false."""


class Operation(NamedTuple):
    """
    Attributes:
        apply: Takes numpy or `jax.numpy`, and then the operands.
        text: Its words, with `{}` for each operand; or what stands between any number of them.
        binding: How tightly it holds its operands, so that words need few brackets.
        denial: The words for its opposite, if there are better ones than "not".
    """

    apply: Callable[..., Any]
    text: str
    binding: int = 9
    denial: str = ""


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda xp, *operands: function(*operands)


def _of_all(function: Callable[[Any, Any], Any], start: Any) -> Callable[..., Any]:
    return lambda xp, *each: functools.reduce(function, each) if each else xp.asarray(start)


def _is_set(xp: Any, value: Any) -> Any:
    return ~xp.isnan(value) if value.dtype.kind == "f" else value >= 0


OPERATIONS = {
    "or": Operation(_of_all(operator.or_, False), " or ", 1),
    "and": Operation(_of_all(operator.and_, True), " and ", 2),
    "not": Operation(_plain(operator.invert), "not {}", 3),
    "less": Operation(_plain(operator.lt), "{} < {}", 4),
    "at_most": Operation(_plain(operator.le), "{} <= {}", 4),
    "equal": Operation(_plain(operator.eq), "{} == {}", 4, "{} != {}"),
    "same": Operation(_plain(operator.eq), "{} is {}", 4, "{} is not {}"),
    "is_set": Operation(_is_set, "{} is not none", 4, "{} is none"),
    "total": Operation(_of_all(operator.add, 0.0), " + ", 5),  # In an order that nobody knows.
    "add": Operation(_plain(operator.add), "{} + {}", 5),
    "subtract": Operation(_plain(operator.sub), "{} - {}", 5),
    "multiply": Operation(_plain(operator.mul), "{} * {}", 6),
    "divide": Operation(_plain(operator.truediv), "{} / {}", 6),
    "quotient": Operation(lambda xp, a, b: xp.floor(a / b), "{} // {}", 6),
    "remainder": Operation(_plain(operator.mod), "{} % {}", 6),
    "min": Operation(lambda xp, a, b: xp.minimum(a, b), "min({}, {})"),
    "max": Operation(lambda xp, a, b: xp.maximum(a, b), "max({}, {})"),
    "abs": Operation(lambda xp, a: xp.abs(a), "abs({})"),
    "if": Operation(lambda xp, fact, a, b: xp.where(fact, a, b), "if({}, {}, {})"),
}
COMPARISONS = ("less", "at_most", "equal")
COMMUTATIVE = ("add", "multiply", "min", "max")
