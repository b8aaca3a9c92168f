"""Finds a scalar's new value as a short linear combination of numbers, with any coefficients."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from nge.rules.operations import OPERATIONS
from nge.rules.search.vocabulary import Vocabulary, Word
from nge.rules.terms import Term, number, term

_MOST_STEPS = 10
_MOST_TERMS = 5
_MOST_ROWS = 150
_EXACT = 1e-10


def linear_combination(
    vocabulary: Vocabulary, numbers: Sequence[Word], truth: np.ndarray, todo: np.ndarray
) -> Iterator[Word]:
    """Yields one that is exact at all the places to explain, by orthogonal least squares."""
    rows = np.flatnonzero(todo & np.isfinite(truth))[:_MOST_ROWS]
    if len(rows) < 3 * _MOST_STEPS:
        return
    words, features = _features(vocabulary, numbers, rows)
    scale = 1 / np.maximum(np.abs(truth[rows]), 1)
    features, wanted = features * scale, truth[rows] * scale

    def fit(chosen: list[int]) -> np.ndarray | None:
        factors = np.linalg.lstsq(features[chosen].T, wanted)[0]
        return factors if np.abs(factors @ features[chosen] - wanted).max() < _EXACT else None

    chosen, rest, residual = [0], features / np.linalg.norm(features, axis=1)[:, None], wanted
    discounts = 1 - 1e-3 * np.array([each.cost for each in words])
    while fit(chosen) is None:
        if len(chosen) == _MOST_STEPS:
            return
        direction = rest[chosen[-1]] / np.linalg.norm(rest[chosen[-1]])
        rest = rest - np.outer(rest @ direction, direction)
        residual = residual - direction * (residual @ direction)
        norms = np.linalg.norm(rest, axis=1)
        gains = np.where(norms > 1e-7, np.abs(rest @ residual) / norms, 0)
        if not gains.any():
            return
        chosen.append(int((gains * discounts).argmax()))
    for index in sorted(chosen, key=lambda each: -words[each].cost):
        fewer = [each for each in chosen if each != index]
        chosen = fewer if fewer and fit(fewer) is not None else chosen
    factors = fit(chosen)
    if factors is not None and len(chosen) <= _MOST_TERMS:
        terms = [
            _scaled(factor, words[each].term) for factor, each in zip(factors, chosen, strict=True)
        ]
        yield Word(term("total", *terms), sum(words[each].cost + 1.5 for each in chosen))


def _features(
    vocabulary: Vocabulary, numbers: Sequence[Word], rows: np.ndarray
) -> tuple[list[Word], np.ndarray]:
    """The number 1, then every number, alone and times or over one of the cheapest."""
    varying = [each for each in numbers if each.term.op != "number"] + _indicators(vocabulary)
    matrix = vocabulary.matrix(varying)[:, rows]
    words, features = [Word(number(1), 0), *varying], [np.ones((1, len(rows))), matrix]
    plain_words, plain_features = list(words), np.concatenate(features)
    factors = [each for each in varying if each.term.op in ("old", "new", "size")][:14]
    for count, cost, _ in [each for each in varying if each.measure in ("degree", "count")][:2]:
        factors += [Word(count, cost), Word(term("add", count, number(1)), cost + 1)]
    for (factor, cost, _), op in itertools.product(factors, ("multiply", "divide")):
        words += [Word(term(op, each.term, factor), each.cost + cost) for each in plain_words]
        values = vocabulary.table.values(factor)[rows]
        features.append(OPERATIONS[op].apply(np, plain_features, values))
    stacked = np.concatenate(features)
    usable = (np.abs(stacked) < 1e100).all(axis=1) & (np.abs(stacked) > 1e-100).any(axis=1)
    return list(itertools.compress(words, usable)), stacked[usable]


def _indicators(vocabulary: Vocabulary) -> list[Word]:
    """1 where a mask is set or the place is a cursor, and 0 elsewhere."""
    facts = vocabulary.reads("flag", 4)
    pairs = itertools.product(vocabulary.anchors[:1], vocabulary.anchors[1:4])
    facts += [Word(term("same", a.term, b.term), b.cost + 0.5) for a, b in pairs]
    ones = (Word(term("if", fact, number(1), number(0)), cost + 1) for fact, cost, _ in facts)
    return vocabulary.distinct(ones)


def _scaled(factor: float, value: Term) -> Term:
    short = float(f"{factor:.6g}")
    constant = number(short if abs(short - factor) < 1e-9 * abs(factor) else factor)
    if value == number(1):
        return constant
    return value if constant == number(1) else term("multiply", constant, value)
