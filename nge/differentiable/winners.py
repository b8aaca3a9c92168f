"""Rewrites a program so that it says which offer won, and so that a tie has one winner.

JAX would share a gradient among tied offers. Here it goes to the one that the pointer names.
"""

from collections.abc import Container, Iterator

from nge.algorithms import Algorithm
from nge.rules.program import Case, Offer, Program, Ranking, Rule
from nge.rules.terms import (
    EDGE,
    NODE,
    OTHER,
    RECEIVER,
    SENDER,
    TRUE,
    Term,
    all_of,
    any_of,
    changed,
    conjuncts,
    negated,
    term,
)

FAR_END = dict(in_edges=SENDER, out_edges=RECEIVER, nodes=OTHER)


def edge_of(name: str) -> str:
    """The name of the hint that holds the edge behind another. No probe can have it."""
    return f"edge of {name}"


def after_step(name: str) -> str:
    """The name under which `with_one_winner` reads a pointer's value after the step."""
    return f"next {name}"


def scope_of(pointer: Rule, program: Program) -> str:
    """Whether a pointer names the senders of its node's edges, as most do, or their receivers."""
    values = set(_values(pointer))
    if values & {SENDER, RECEIVER}:
        return "in_edges" if SENDER in values else "out_edges"
    numbers = _numbers_on_nodes(program)
    used = {x for x in ("in_edges", "out_edges") for each in numbers if _offers(each, x)}
    return "out_edges" if used == {"out_edges"} else "in_edges"


def reads_only(whole: Term, names: Container[str]) -> bool:
    """Whether a term reads no probe but these."""
    return all(each.args[0] in names for each in whole.parts() if each.op in ("old", "new"))


def pointer_beside(rule: Rule, program: Program, task: Algorithm) -> Rule | None:
    """The pointer that goes with a number: the first in its part of the task, outputs first."""
    group = next((each for each in task.hint_groups if rule.name in each), ())
    pointers = [each for each in program.hints if each.holds == "node" and each.on == rule.on]
    pointers = [each for each in pointers if each.name in group and each.on != "graph"]
    return min(pointers, key=lambda each: each.name not in task.outputs, default=None)


def with_one_winner(program: Program, task: Algorithm) -> Program:
    """A program of the same values, in which every least and greatest number is a choice."""

    def rewrite(rule: Rule, pointer: Rule | None = None) -> Rule:
        if rule.holds != "number":
            return rule
        named = pointer and term("old", after_step(pointer.name), *rule.own.args[1:])
        return rule._replace(cases=(Case((Offer(None, TRUE, chosen(rule.lowered(), named)),)),))

    return program._replace(
        hints=tuple(rewrite(each, pointer_beside(each, program, task)) for each in program.hints),
        outputs=tuple(map(rewrite, program.outputs)),
        start=tuple(map(rewrite, program.start)),
    )


def winning_edge(number: Rule, pointer: Rule | None, scope: str) -> Rule:
    """A hint for the edge whose offer each node took last, the pointer's if that ties."""
    cases = [*_cases_along(number, pointer, scope)] if pointer else []
    for guard in _winning(number, scope):
        cases.append(_pick(scope, all_of(guard, changed(number.name, NODE))))
    return Rule(edge_of(number.name), "node", "edge", tuple(cases))


def pointed_edge(pointer: Rule, program: Program, task: Algorithm) -> Rule:
    """A rule for the one of several parallel edges that a pointer stands for.

    That is the edge whose offer the node took; else the one that the pointer's own rule picked.
    """
    scope, cases, is_hint = scope_of(pointer, program), list[Case](), pointer in program.hints
    is_named = term("same", FAR_END[scope], term("new", pointer.name, NODE))
    for number in _numbers_on_nodes(program):
        if not any(EDGE in t.args for t in number.terms() if t.op in ("old", "new")):
            continue  # Its offers are the same along parallel edges.
        if is_hint and pointer_beside(number, program, task) == pointer:
            cases += _cases_along(number, pointer, scope)
        elif not is_hint:  # An output sees only the last state, in which a winner still ties.
            for _, guard, value in _offers(number, scope):
                fixed = (each for each in conjuncts(guard) if reads_only(each, task.inputs))
                ties = term("equal", value.rewritten(_as_old), number.own)
                cases.append(_pick(scope, all_of(is_named, ties, *fixed)))
    moved = changed(pointer.name, NODE) if is_hint else TRUE
    for case in pointer.cases:
        (own, guard, value), *others = case.offers
        if own == scope and value == FAR_END[scope] and not others:
            ranking = case.ranking if case.ranking.key else Ranking(tie=case.ranking.tie)
            cases.append(Case((Offer(scope, all_of(guard, is_named), EDGE),), ranking))
    cases.append(_pick(scope, all_of(is_named, moved)))
    return Rule(edge_of(pointer.name), "node", "edge", tuple(cases))


def chosen(whole: Term, pointer: Term | None = None) -> Term:
    """A term of the same value, in which one operand or candidate wins each comparison."""
    op, args = whole.op, [chosen(x, pointer) if isinstance(x, Term) else x for x in whole.args]
    if op in ("min", "max"):
        # The shorter term wins a tie: a value that stays before an offer, as in a strict guard.
        stays, other = sorted(args, key=lambda each: len(list(each.parts())))
        wins = term("less", *((other, stays) if op == "min" else (stays, other)))
        return term("if", any_of(wins, negated(term("is_set", other))), other, stays)
    if op not in ("least", "greatest"):
        return term(op, *args)
    scope, guard, value = args
    ties = all_of(guard, term("equal", value, whole))
    if pointer and scope in FAR_END:
        is_named = term("same", FAR_END[scope], pointer)
        ties = all_of(ties, any_of(is_named, negated(term("any", scope, all_of(ties, is_named)))))
    return term("at_first", scope, ties, value)


def _cases_along(number: Rule, pointer: Rule, scope: str) -> Iterator[Case]:
    """Picks the pointer's edge if its offer won, and the number or the pointer has changed."""
    moved = any_of(changed(number.name, NODE), changed(pointer.name, NODE))
    is_named = term("same", FAR_END[scope], term("new", pointer.name, NODE))
    for guard in _winning(number, scope):
        yield _pick(scope, all_of(guard, is_named, moved))


def _winning(number: Rule, scope: str) -> Iterator[Term]:
    """For each kind of offer along edges, the fact that an edge offers the node's new value."""
    for _, guard, value in _offers(number, scope):
        yield all_of(guard, term("equal", value, term("new", number.name, NODE)))


def _offers(number: Rule, scope: str) -> list[Offer]:
    return [offer for case in number.cases for offer in case.offers if offer.scope == scope]


def _values(rule: Rule) -> Iterator[Term]:
    return (offer.value for case in rule.cases for offer in case.offers)


def _numbers_on_nodes(program: Program) -> list[Rule]:
    return [each for each in program.hints if (each.on, each.holds) == ("node", "number")]


def _as_old(part: Term) -> Term | None:
    return term("old", *part.args).rewritten(_as_old) if part.op == "new" else None


def _pick(scope: str, guard: Term) -> Case:
    return Case((Offer(scope, guard, EDGE),))
