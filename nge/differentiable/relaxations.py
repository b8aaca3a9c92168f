"""The gradient of a number that is relaxed along edges, from the tree of winning edges alone.

At a fixed point, x[v] = f(x[u], inputs) for each node's winning edge u -> v. With J the Jacobian
of that in x, a cotangent c becomes c (I + J + J^2 + ...) = c (I + J) (I + J^2) (I + J^4) ...,
which takes the logarithm of the tree's depth in rounds, and no step of the run again.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from nge.algorithms import Algorithm
from nge.differentiable import winners
from nge.differentiable.lanes import Lanes
from nge.differentiable.replay import reals, with_reals
from nge.rules.interpreter import Array, Frame, Interpreter
from nge.rules.program import Program, Rule
from nge.rules.terms import (
    CHOICES,
    NODE,
    TRUE,
    Term,
    changed,
    conjuncts,
    negated,
    somewhere,
    term,
)

Values = Mapping[str, Array]

_RISING = ("add", "min", "max")
_SENT = term("old", "the neighbour's number", NODE)


class Relaxation(NamedTuple):
    """A number on nodes that takes offers of one kind, made of a neighbour's number and inputs.

    Attributes:
        far: The end of an edge whose number is read.
        edge: The rule that records each node's winning edge.
        pointed: If a pointer is worked out only at the end, the rule for its edges.
        is_sure: Any run that stops has reached a fixed point, and its edges form a forest.
    """

    name: str
    far: Term
    offer: Term
    edge: Rule
    pointed: Rule | None
    is_sure: bool

    def pull_back(
        self, graphs: Lanes, inputs: Values, end: Values, cotangent: Array
    ) -> tuple[Array, Values, Array]:
        """Whether the run ended at a fixed point; the cotangents of the inputs and of the start."""
        nodes, value = graphs.places(graphs.whole(), "node"), end[self.name]
        edges = end[self.edge.name]
        has_edge, offer = edges >= 0, self.offer.rewritten({_sent(self.name, self.far): _SENT}.get)
        if self.pointed:
            edges = jnp.where(end[self.pointed.name] >= 0, end[self.pointed.name], edges)
        won = Frame(nodes.graphs, {**nodes.variables, "edge": jnp.maximum(edges, 0)})
        parents = Interpreter(graphs, {}, {})(self.far, won)

        def offers(sent: Array, numbers: Values) -> Array:
            known = with_reals(dict(inputs), numbers) | {_SENT.args[0]: sent}
            return Interpreter(graphs, known, {})(offer, won)

        offered, undo = jax.vjp(offers, graphs.take(value, parents), reals(dict(inputs)))
        slopes, _ = undo(has_edge.astype(value.dtype))
        parents = jnp.where(has_edge, parents, -1)
        total, has_cycle = _sum_down_the_tree(graphs, parents, slopes, cotangent)
        _, of_inputs = undo(jnp.where(has_edge, total, 0))
        is_fixed = (~has_edge | (offered == value)).all() & ~has_cycle
        return is_fixed, of_inputs, jnp.where(has_edge, 0, total)


def relaxations(program: Program, task: Algorithm) -> list[Relaxation] | None:
    """One for each hint that the outputs' numbers are made of; None if any is of another form."""
    last = [rule for rule in program.outputs if rule.holds == "number"]
    read = {t.args[0] for rule in last for t in rule.terms() if t.op == "old"} | {*task.outputs}
    numbers = [rule for rule in program.hints if rule.holds == "number" and rule.name in read]
    if (last and not program.stop_discards) or not all(_is_relaxed(x, task) for x in numbers):
        return None
    return [_relaxation(rule, program, task) for rule in numbers]


def _relaxation(rule: Rule, program: Program, task: Algorithm) -> Relaxation:
    ((scope, guard, offer),), (order, key, _) = rule.cases[0]
    assert scope is not None
    far, pointer = winners.FAR_END[scope], winners.pointer_beside(rule, program, task)
    late = [each for each in program.outputs if (each.on, each.holds) == ("node", "node")]
    late = [each for each in late if winners.scope_of(each, program) == scope]
    is_late = late and not (pointer and pointer.name in task.outputs)
    pointed = winners.pointed_edge(late[0], program, task) if is_late else None
    # It stops only when no offer is better, and a better neighbour makes no worse an offer.
    is_settled = negated(somewhere("node", changed(rule.name, NODE)))
    changing = [each for each in conjuncts(guard) if not winners.reads_only(each, task.inputs)]
    is_sure = (
        (changing, key, pointed) == ([_strictly_better(rule, offer).get(order or "")], None, None)
        and all(is_settled in conjuncts(x.offers[0].guard) for x in program.stop.cases)
        and all(t.op in _RISING for t in offer.parts() if _sent(rule.name, far) in [*t.parts()][1:])
    )
    edge = winners.winning_edge(rule, pointer, scope)
    return Relaxation(rule.name, far, winners.chosen(offer), edge, pointed, is_sure)


def _is_relaxed(rule: Rule, task: Algorithm) -> bool:
    """An offer must be strictly better, so that the value changes whenever one is taken."""
    if [len(case.offers) for case in rule.cases] != [1]:
        return False
    ((scope, guard, offer),) = rule.cases[0].offers
    if scope not in ("in_edges", "out_edges"):
        return False
    rest = offer.rewritten({_sent(rule.name, winners.FAR_END[scope]): TRUE}.get)
    return (
        any(each in conjuncts(guard) for each in _strictly_better(rule, offer).values())
        and winners.reads_only(rest, task.inputs)
        and not any(each.op in CHOICES for each in offer.parts())
    )


def _strictly_better(rule: Rule, offer: Term) -> dict[str, Term]:
    return dict(least=term("less", offer, rule.own), greatest=term("less", rule.own, offer))


def _sent(name: str, far: Term) -> Term:
    return term("old", name, far)


def _sum_down_the_tree(
    graphs: Lanes, parents: Array, slopes: Array, cotangent: Array
) -> tuple[Array, Array]:
    """Each node's cotangent with those of its descendants, and whether the parents have a cycle."""
    lanes = jnp.arange(parents.shape[1])

    def double(loop: tuple[Array, ...]) -> tuple[Array, ...]:
        rounds, parents, slopes, total = loop
        has_parent, above = parents >= 0, jnp.maximum(parents, 0)
        total = total.at[above, lanes].add(jnp.where(has_parent & (total != 0), slopes * total, 0))
        parents = jnp.where(has_parent, graphs.take(parents, above), -1)
        return rounds - 1, parents, slopes * graphs.take(slopes, above), total

    start = len(parents).bit_length(), parents, slopes, cotangent
    _, parents, _, total = jax.lax.while_loop(
        lambda loop: (loop[0] > 0) & (loop[1] >= 0).any(), double, start
    )
    return total, (parents >= 0).any()
