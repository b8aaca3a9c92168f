"""Terms: the expression trees that rules are made of. They are plain data.

A term is one of `OPERATIONS` on other terms, or one of these:

    var(name)                      the place's own node, edge, row or column; or the candidate
    number(x), none, first, last   a constant; no node; the graph's first and last node
    size                           the number of nodes
    old(name, *at), new(name, *at) a probe before the step and after it, at some nodes or an edge
    index(node), node(number)      from a node to its index and back; none outside the graph
    in_degree(node), out_degree(node)
    sender(edge), receiver(edge), reverse(edge), between(node, node)
    any(scope, guard), count(scope, guard)
    sum, least, greatest, at_first, at_last (scope, guard, value)

The last two rows are choices among the candidates of a scope that meet a guard.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

SCOPES = dict(in_edges="edge", out_edges="edge", edges="edge", nodes="other", pairs="column")
"""Each set of candidates, and the variable that stands for one of them. Pairs also bind `row`."""

CHOICES = ("any", "count", "sum", "least", "greatest", "at_first", "at_last")


class Term(NamedTuple):
    """An operation, and its arguments: terms, or a name or a number."""

    op: str
    args: tuple[Any, ...] = ()

    def parts(self) -> Iterator["Term"]:
        """This term and every term within it."""
        yield self
        for arg in self.args:
            if isinstance(arg, Term):
                yield from arg.parts()

    def rewritten(self, change: Callable[["Term"], "Term | None"]) -> "Term":
        """With each outermost part for which `change` gives a term replaced by that."""
        args = (arg.rewritten(change) if isinstance(arg, Term) else arg for arg in self.args)
        return change(self) or Term(self.op, tuple(args))

    def to_json(self) -> list[Any]:
        """Nested lists, each with its operation first."""
        if self.op == "number" and not math.isfinite(self.args[0]):
            return [self.op, str(self.args[0])]  # JSON has no infinity.
        return [self.op, *(arg.to_json() if isinstance(arg, Term) else arg for arg in self.args)]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Term":
        """The inverse of `to_json`."""
        op, *args = data
        if op == "number":
            return number(args[0])
        return cls(op, tuple(cls.from_json(arg) if isinstance(arg, list) else arg for arg in args))


def term(op: str, *args: Any) -> Term:
    """`op` applied to `args`."""
    return Term(op, args)


def number(value: Any) -> Term:
    """A constant."""
    return term("number", float(value))


def all_of(*facts: Term) -> Term:
    """The conjunction of some facts, without needless nesting."""
    flat = list(dict.fromkeys(each for fact in facts for each in conjuncts(fact)))
    return flat[0] if len(flat) == 1 else term("and", *flat)


def any_of(*facts: Term) -> Term:
    """The disjunction of some facts."""
    return facts[0] if len(facts) == 1 else term("or", *facts)


def conjuncts(fact: Term) -> tuple[Term, ...]:
    """The facts that `fact` demands."""
    return fact.args if fact.op == "and" else (fact,)


def negated(fact: Term) -> Term:
    """The opposite fact."""
    return fact.args[0] if fact.op == "not" else term("not", fact)


def changed(name: str, *at: Term) -> Term:
    """Whether a hint has changed at a place in this step."""
    return negated(term("equal", term("new", name, *at), term("old", name, *at)))


def somewhere(on: str, fact: Term) -> Term:
    """Whether a fact about a place holds at any node, edge or pair of the graph."""
    return fact if on == "graph" else term("any", f"{on}s", fact.rewritten({NODE: OTHER}.get))


@functools.lru_cache(maxsize=2**16)
def free_variables(of: Term) -> frozenset[str]:
    """The variables that a term's value depends on."""
    if of.op == "var":
        return frozenset(of.args)
    inner = frozenset().union(*(free_variables(arg) for arg in of.args if isinstance(arg, Term)))
    if of.op not in CHOICES:
        return inner
    scope = of.args[0]
    bound = {"row", "column"} if scope == "pairs" else {SCOPES[scope]}
    return inner - bound | ({"node"} if scope in ("in_edges", "out_edges") else set())


NODE, EDGE, ROW, COLUMN, OTHER = (
    term("var", v) for v in ["node", "edge", "row", "column", "other"]
)
SENDER, RECEIVER = term("sender", EDGE), term("receiver", EDGE)
TRUE, FALSE, NO_NODE = term("and"), term("or"), term("none")

PLACE = dict(graph=(), node=(NODE,), edge=(EDGE,), pair=(ROW, COLUMN))
"""Where a rule's own hint is read, for each location."""
