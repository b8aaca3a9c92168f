"""Finds formulas that give a number's true value at many of the places where it changes."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nge.rules.search.formula_sets import Formulas, Sample, merit
from nge.rules.search.regression import linear_combination
from nge.rules.search.vocabulary import Vocabulary, Word
from nge.rules.terms import Term, number, term

_COSTS = dict(add=0.5, subtract=0.55, multiply=0.6, min=0.8, max=0.8, divide=0.9)
_WHOLE_COSTS = dict(quotient=1.5, remainder=2.0)
_KEPT = 48


def likely_formulas(
    vocabulary: Vocabulary, truth: np.ndarray, old: np.ndarray, todo: np.ndarray, integer: bool
) -> list[Word]:
    """Tries numbers and up to two operations on them; with more effort, some longer forms.

    Args:
        truth, old: Each place's value after the step and before it.
        todo: The places that no case explains yet.
    """
    sample, effort = Sample(vocabulary, truth, old, todo), vocabulary.effort
    words = vocabulary.distinct([*vocabulary.numbers, *_constants(sample)])
    atoms, quota = sample.formulas(words).distinct(), effort.formula_cells // len(sample.rows)
    costs = _COSTS | (_WHOLE_COSTS if integer and effort.depth else {})
    has_sums = any(part.op == "sum" for each in words for part in each.term.parts())
    found: list[tuple[float, Word]] = []

    def explains_all(sets: Iterable[Formulas]) -> bool:
        found.extend(
            each for one in sets for each in sample.likeliest(one, has_sums and not integer)
        )
        return any(share == 1 for share, _ in found)

    is_done = explains_all([atoms])
    atoms = atoms.only(np.flatnonzero(np.isfinite(atoms.values).any(axis=1)))
    short = Formulas.joined(list(atoms.combined(atoms, costs, quota // 2))).distinct()
    is_done = explains_all([short])
    if effort.depth or not is_done:
        is_done = explains_all(short.combined(atoms, costs, quota))
    if effort.depth and not is_done and sample.is_telling.any():
        parts = Formulas.joined([atoms, short, *_longer_parts(sample, words, short, quota // 4)])
        is_done = explains_all(sample.meeting(parts, costs))
    best = [word for _, word in sorted(found, key=lambda each: -merit(*each))[:_KEPT]]
    best += [Word(other, cost + 0.01) for each, cost, _ in best[:4] for other in _regrouped(each)]
    if effort.depth and not (vocabulary.table.scope or is_done):
        best += linear_combination(vocabulary, words, truth, todo)
    return best


def _regrouped(formula: Term) -> Iterator[Term]:
    """A sum or product of three in its other orders, which round alike on most places, not all."""
    op = formula.op
    for inner, last in (formula.args, formula.args[::-1]) if op in ("add", "multiply") else ():
        for a, b in (inner.args, inner.args[::-1]) if inner.op == op else ():
            yield term(op, term(op, a, last), b)


def _longer_parts(
    sample: Sample, words: Sequence[Word], short: Formulas, quota: int
) -> Iterator[Formulas]:
    """Products of up to three numbers or differences, and short formulas times or over a number."""
    reads = [each for each in words if each.term.op in ("old", "new", "size")][:40]
    differences = [
        Word(term("subtract", a.term, b.term), a.cost + b.cost)
        for a, b in itertools.combinations(reads, 2)
        if a.measure == b.measure
    ]
    factors = sample.formulas(sample.vocabulary.distinct([*reads, *differences], 160))
    times, over = ({op: _COSTS[op]} for op in ("multiply", "divide"))
    twos = Formulas.joined(list(factors.combined(factors, times, quota))).distinct()
    yield twos
    yield from twos.combined(sample.formulas(reads), times, quota)
    yield from short.combined(sample.formulas(reads), times | over, quota)


def _constants(sample: Sample) -> Iterator[Word]:
    """The short decimals c for which the truth is often c, a + c, c * b or a + c * b."""
    words = [each for each in sample.vocabulary.numbers if each.term.op != "number"]
    depth = sample.vocabulary.effort.depth
    sums = [each for each in words if each.measure == "sum"][: 40 * depth]
    a, b = (
        np.vstack(
            [
                np.full(len(sample.rows), start),
                sample.formulas(words[: 6 + 6 * depth] + more).values,
            ]
        )
        for start, more in ((0.0, []), (1.0, sums))
    )
    exact = (sample.truth - a[:, None]) / b
    unit = 10 ** (np.floor(np.log10(np.abs(exact))) - 3)
    rounded = np.round(exact / unit) * unit
    short = np.where(np.abs(rounded - exact) < 1e-6 * unit, rounded, np.nan)
    short[0, 0] = sample.truth
    short = np.where(np.isin(short, (0, 1, 2)), np.nan, short).reshape(-1, *sample.shape)
    form, _, place = where = np.nonzero(~np.isnan(short))
    seen = np.unique(np.stack([short[where], form, place], axis=1), axis=0)
    constants, counts = np.unique(seen[:, :2], axis=0, return_counts=True)
    counts = counts + 1.5 * (constants[:, 1] == 0)  # The truth itself is the likeliest constant.
    order = np.argsort(-counts, kind="stable")
    often = constants[order[counts[order] >= 2.5], 0].tolist()
    for value in list(dict.fromkeys(float(f"{each:.14g}") for each in often))[:3]:
        yield Word(number(value), 1.5 if np.isinf(value) else 2.8)
