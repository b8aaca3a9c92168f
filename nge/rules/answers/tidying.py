"""Makes a filled sketch read like a program that a person wrote. It gives the same answers."""

import itertools
from collections.abc import Container, Mapping, Sequence

import numpy as np

from nge.algorithms import Algorithm
from nge.rules.answers.marking import attempts
from nge.rules.answers.sketches import HIDDEN, always, moved, rewritten
from nge.rules.answers.vocabulary import IS_LINK
from nge.rules.program import Case, Offer, Program
from nge.rules.steps import Run
from nge.rules.terms import TRUE, Term, term


def tidied(program: Program, runs: Sequence[Run]) -> Program:
    """The program as a model holds it. What is left out must make no difference on some inputs."""
    return _with_self_loops(named(program, runs[0].instance.algorithm), runs)


def _with_self_loops(program: Program, runs: Sequence[Run]) -> Program:
    plainer = rewritten(program, {IS_LINK: TRUE}.get)
    if plainer == program:
        return program
    both = zip(attempts(program, runs), attempts(plainer, runs), strict=True)
    is_same = all(
        a.halted == b.halted and all(map(np.array_equal, a.outputs.values(), b.outputs.values()))
        for a, b in both
    )
    return plainer if is_same else program


def named(program: Program, task: Algorithm) -> Program:
    """With names that a probe may have. A hint that an output only copies becomes that output."""
    program = _without_constants(program)
    names, outputs = dict[str, str](), list(program.outputs)
    for output, hint in itertools.product(program.outputs, program.hints):
        is_copy = output.cases == (always(hint.own),) and output[1:3] == hint[1:3]
        if is_copy and hint.name not in names:
            names[hint.name] = output.name
            outputs.remove(output)
    for hint in program.hints:
        names.setdefault(hint.name, unused_name(hint.name.removeprefix(HIDDEN), task.probes))
    return renamed(program._replace(outputs=tuple(outputs)), names)


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, with a number after it if it is taken."""
    spellings = itertools.chain([name], (f"{name}{each}" for each in itertools.count(2)))
    return next(each for each in spellings if each not in taken)


def renamed(program: Program, names: Mapping[str, str]) -> Program:
    """With other names for some hints."""

    def change(part: Term) -> Term | None:
        if part.op not in ("old", "new") or part.args[0] not in names:
            return None
        return term(part.op, names[part.args[0]], *(at.rewritten(change) for at in part.args[1:]))

    program = rewritten(program, change)
    hints, start = (
        tuple(rule._replace(name=names.get(rule.name, rule.name)) for rule in rules)
        for rules in (program.hints, program.start)
    )
    return program._replace(hints=hints, start=start)


def _without_constants(program: Program) -> Program:
    """With its formula in place of each hint that only ever holds one of a node's own inputs."""
    formulas = {}
    for first, rule in zip(program.start, program.hints, strict=True):
        match (*first.cases, *rule.cases):
            case (Case((Offer(None, guard, value),)),) if guard == TRUE and rule.on == "node":
                if value.op in ("index", "in_degree", "out_degree") or (
                    value.op == "old" and not value.args[0].startswith(HIDDEN)
                ):
                    formulas[rule.name] = value

    def inlined(part: Term) -> Term | None:
        if part.op not in ("old", "new") or part.args[0] not in formulas:
            return None
        return moved(formulas[part.args[0]], "node", part.args[1].rewritten(inlined))

    hints, start = (
        tuple(rule for rule in rules if rule.name not in formulas)
        for rules in (program.hints, program.start)
    )
    stop = program.stop if hints or not formulas else program.stop._replace(cases=(always(TRUE),))
    return rewritten(program._replace(hints=hints, start=start, stop=stop), inlined)
