"""What needs a rule, and what each rule may read. Both follow from a task's probes."""

from collections.abc import Collection, Iterator

import numpy as np

from nge.algorithms import Algorithm
from nge.probes import Probe
from nge.rules.operations import OPERATIONS
from nge.rules.program import STOP, TEMPORARY, Rule
from nge.rules.search.examples import Target
from nge.rules.search.vocabulary import Context, Readable, Word
from nge.rules.steps import Steps
from nge.rules.terms import EDGE, SCOPES, Term, conjuncts, free_variables, term

STOP_TARGET = Target(Rule(STOP, "graph", "flag"))


def target_of(name: str, probe: Probe) -> Target:
    """The target for a hint or an output."""
    _, _, on, holds, num_classes, integer, _ = _readable(name, "old", probe)
    return Target(Rule(name, on, holds), integer, num_classes)


def temporaries(
    algorithm: Algorithm, names: Collection[str], steps: Steps
) -> Iterator[tuple[str, Target, np.ndarray]]:
    """For each hint that never changes in more than two places at a time, those places.

    An algorithm may choose a node or an edge, and act on it or swap it, without keeping it in a
    hint. Of the two directions of an edge, the first stands for both.
    """
    for name in names:
        on = algorithm.predicted[name].on
        if on not in ("node", "edge"):
            continue
        places = np.flatnonzero(steps.new[name] != steps.old[name])
        if on == "edge":
            reverses = steps.interpreter()(term("reverse", EDGE), steps.frame(on, places))
            places = places[(reverses >= places) | ~np.isin(reverses, places)]
        owners = steps.step_of(on)[places]
        turns = np.arange(len(owners)) - owners.searchsorted(owners)
        most = turns.max(initial=-1) + 1
        for turn in range(most if most <= 2 else 0):
            chosen = np.full(len(steps), -1)
            chosen[owners[turns == turn]] = places[turns == turn]
            temporary = TEMPORARY + name + "'" * turn
            yield name, Target(Rule(temporary, "graph", on, is_temporary=True)), chosen


def context_of(
    algorithm: Algorithm, on: str, hints: Collection[str], settled: Collection[Rule]
) -> Context:
    """What a rule at some location may read, given the rules that come before it."""
    numbers, facts = [], []
    for rule in settled:
        for scope, guard, value in (offer for case in rule.cases for offer in case.offers):
            formulas = _formulas_in(value) if rule.holds == "number" else ()
            numbers += _borrowed(rule, scope, on, [Word(each, 1.2, rule.name) for each in formulas])
            words = [Word(guard, 2.2), *(Word(each, 1.7) for each in conjuncts(guard))]
            facts += _borrowed(rule, scope, on, words)
    return Context(
        on, _all_readable(algorithm, hints, settled), algorithm.takes_graph, numbers, facts
    )


def _all_readable(
    algorithm: Algorithm, hints: Collection[str], settled: Collection[Rule]
) -> list[Readable]:
    """The old values of the inputs and of some hints, and the new values of the settled rules."""
    old = {name: algorithm.hints[name] for name in hints} | dict(algorithm.inputs)
    found = [_readable(k, "old", p) for k, p in old.items() if not getattr(p, "unread", False)]
    for rule in settled:
        if rule.is_temporary:
            found.append(Readable(rule.name, "new", rule.on, rule.holds))
        else:
            new = _readable(rule.name, "new", algorithm.predicted[rule.name])
            found.append(new._replace(has_changed=rule.name in hints))
    return found


def _borrowed(
    rule: Rule, scope: str | None, on: str, words: list[Word]
) -> list[tuple[str | None, Word]]:
    """Those of a rule's terms that have a meaning at another's location, after their scopes."""
    usable = [each for each in words if rule.on == on or not free_variables(each.term)]
    return [
        (scope if scope and SCOPES[scope] in free_variables(each.term) else None, each)
        for each in usable
        if each.term.op != "number"
    ]


def _formulas_in(value: Term) -> Iterator[Term]:
    yield value
    for operand in value.args if value.op in OPERATIONS else ():
        if operand.op in OPERATIONS:
            yield from _formulas_in(operand)


def _readable(name: str, when: str, probe: Probe) -> Readable:
    details = getattr(probe, "num_classes", 0), getattr(probe, "integer", False)
    return Readable(name, when, probe.on, probe.holds, *details)
