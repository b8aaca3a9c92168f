"""The facts that a guard may demand, each with its cost and the rows on which it holds."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.operations import OPERATIONS
from nge.rules.search.lazy_terms import chained, first_distinct
from nge.rules.search.table import pack
from nge.rules.search.vocabulary import Vocabulary, Word, costs_of
from nge.rules.terms import EDGE, PLACE, Term, changed, negated, number, somewhere, term

_DENIAL = 0.05
_UNLIKE_MEASURES = 0.8


class Facts(NamedTuple):
    """There are many, so a fact's term is built only when it is asked for.

    Attributes:
        bits: A column of words for each fact.
    """

    bits: np.ndarray
    costs: np.ndarray
    term_of: Callable[[int], Term]

    @classmethod
    def of(cls, words: Sequence[Word], vocabulary: Vocabulary) -> "Facts":
        """Some facts and their opposites."""
        rows = np.array([vocabulary.table.values(each.term) for each in words], bool)
        bits = pack(rows.reshape(len(words), len(vocabulary.table))).T
        return cls(bits, costs_of(words), lambda index: words[index].term).with_opposites()

    @classmethod
    def joined(cls, parts: Sequence["Facts"]) -> "Facts":
        """One list of several."""
        bits, costs, makers = zip(*parts, strict=True)
        term_of = chained(makers, [len(each) for each in costs])
        return cls(np.concatenate(bits, axis=1), np.concatenate(costs), term_of)

    def with_opposites(self) -> "Facts":
        """These, and their negations."""
        opposites = Facts(~self.bits, self.costs + _DENIAL, lambda i: negated(self.term_of(i)))
        return Facts.joined([self, opposites])

    def distinct(self, real: np.ndarray) -> "Facts":
        """The cheapest of those that differ on the real rows, in order of cost."""
        bits = self.bits & real[:, None]
        kept = first_distinct(bits, self.costs)
        return Facts(bits.take(kept, axis=1), self.costs[kept], lambda i: self.term_of(kept[i]))


def all_facts(vocabulary: Vocabulary) -> Facts:
    """Masks, classes, changes, equal nodes, edges, and comparisons of numbers."""
    quota, numbers = vocabulary.effort.comparisons, vocabulary.numbers
    parts = [Facts.of([*_simple(vocabulary), *_anywhere(vocabulary)], vocabulary)]
    classes = vocabulary.reads("class", 12)
    named = [each for each in vocabulary.edges if each.term.op != "between"]
    for op, words in (("same", vocabulary.nodes), ("same", named), ("equal", classes)):
        parts.append(_equalities(op, words, vocabulary, quota // 2))
    if vocabulary.effort.depth:
        numbers = vocabulary.distinct([*numbers, *sums_of_two(vocabulary), *_parities(vocabulary)])
    matrix, costs = vocabulary.matrix(numbers), costs_of(numbers)
    measures = np.unique([each.measure for each in numbers], return_inverse=True)[1]
    is_constant = np.array([each.term.op == "number" for each in numbers])
    unlike = np.where(is_constant[:, None] | is_constant, 0.4, measures[:, None] != measures)
    prices = costs[:, None] + costs - 1 + _UNLIKE_MEASURES * unlike
    left, right = _cheapest(numbers, prices, vocabulary, quota)
    parts.append(comparisons(numbers, matrix, left, right, prices[left, right]))
    return Facts.joined(parts).distinct(pack(vocabulary.table.real))


def comparisons(
    words: Sequence[Word],
    matrix: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    costs: np.ndarray,
) -> Facts:
    """Every way to compare some pairs of numbers."""
    less, more, equal = _compared(matrix, left, right, "less", "more", "equal")
    forms = [("less", 0), ("less", 1), ("at_most", 0), ("at_most", 1), ("equal", 0)]

    def term_of(index: int) -> Term:
        (op, is_swapped), pair = forms[index // len(left)], index % len(left)
        operands = words[left[pair]].term, words[right[pair]].term
        return term(op, *operands[:: -1 if is_swapped else 1])

    bits = np.concatenate([less, more, less | equal, more | equal, equal]).T
    costs = np.concatenate([costs + extra for extra in (0, 0, 0.02, 0.02, 0.01)])
    return Facts(bits, costs, term_of).with_opposites()


def sums_of_two(vocabulary: Vocabulary) -> Iterator[Word]:
    """Short formulas that may be compared, or rank candidates, though no hint holds them."""
    cheapest = [each for each in vocabulary.numbers if each.term != number(0)]
    for a, b in itertools.combinations(cheapest[: 4 + 4 * vocabulary.effort.depth], 2):
        for op in ("add", "subtract", "multiply", "divide")[: 2 * vocabulary.effort.depth]:
            measure = a.measure if op == "add" else ""
            yield Word(term(op, a.term, b.term), a.cost + b.cost + 0.6, measure)


def _parities(vocabulary: Vocabulary) -> Iterator[Word]:
    whole = {"index", *(each.name for each in vocabulary.probes("number") if each.integer)}
    for value, cost, _ in [each for each in vocabulary.numbers if each.measure in whole][:4]:
        yield Word(term("remainder", value, number(2)), cost + 0.8, "parity")


def _equalities(op: str, words: Sequence[Word], vocabulary: Vocabulary, quota: int) -> Facts:
    costs = costs_of(words) + [0.5 * (each.term.op == "node") for each in words]
    prices = costs[:, None] + costs + 0.2
    left, right = _cheapest(words, prices, vocabulary, quota)
    (bits,) = _compared(vocabulary.matrix(words), left, right, "equal")

    def term_of(index: int) -> Term:
        a, b = words[left[index]].term, words[right[index]].term
        return term(op, *((b, a) if a.op == "none" else (a, b)))

    return Facts(bits.T, prices[left, right], term_of).with_opposites()


def _cheapest(
    words: Sequence[Word], prices: np.ndarray, vocabulary: Vocabulary, quota: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs to compare. Among candidates, those that tell them apart matter most."""
    left, right = np.triu_indices(len(words), 1)
    varies = np.array([vocabulary.varies(each.term) for each in words], bool)
    kept = (prices[left, right] - (varies[left] | varies[right])).argsort(kind="stable")[:quota]
    return left[kept], right[kept]


def _compared(matrix: np.ndarray, left: np.ndarray, right: np.ndarray, *ops: str) -> np.ndarray:
    bits = np.empty((len(ops), len(left), matrix.shape[1] // 64), np.uint64)
    chunk = max(2**15 // matrix.shape[1], 1)  # It stays in the cache.
    for start in range(0, len(left), chunk):
        a, b = matrix[left[start : start + chunk]], matrix[right[start : start + chunk]]
        for result, op in zip(bits, ops, strict=True):
            operation, operands = ("less", (b, a)) if op == "more" else (op, (a, b))
            result[start : start + chunk] = pack(OPERATIONS[operation].apply(np, *operands))
    return bits


def _simple(vocabulary: Vocabulary) -> Iterator[Word]:
    quota = vocabulary.effort.numbers
    yield from vocabulary.reads("flag", quota)
    yield from vocabulary.borrowed(vocabulary.context.facts)
    counts = {each.name: each.num_classes for each in vocabulary.probes("class")}
    for read, cost, name in vocabulary.reads("class", quota // 2):
        yield from (Word(term("equal", read, number(k)), cost) for k in range(counts[name]))
    for edge, cost, _ in vocabulary.edges:
        if edge != EDGE:
            yield Word(term("is_set", edge), cost + 0.3)
    for read, cost, _ in vocabulary.numbers[: quota // 2]:
        if (vocabulary.values[read] == np.inf).any():
            yield Word(term("less", read, number(np.inf)), cost + 0.1)
            yield Word(term("equal", read, number(np.inf)), cost + 0.12)
        if (vocabulary.values[read] == -np.inf).any():
            yield Word(term("less", number(-np.inf), read), cost + 0.1)
    for probe in vocabulary.context.readable:
        for where, cost in vocabulary.places(probe.on)[:8] if probe.has_changed else ():
            yield Word(changed(probe.name, *where), cost + 1.25)


def _anywhere(vocabulary: Vocabulary) -> Iterator[Word]:
    """Whether a hint changed anywhere, and whether a mask is set, or unset, anywhere."""
    extra = 0 if vocabulary.context.on == "graph" else 1.5
    for probe in vocabulary.context.readable:
        if probe.on == "graph":
            continue
        facts = [(changed(probe.name, *PLACE[probe.on]), 1.3)] * probe.has_changed
        if probe.holds == "flag":
            read = probe.at(*PLACE[probe.on])
            facts += [(read, 2), (negated(read), 2)]
        yield from (Word(somewhere(probe.on, fact), cost + extra) for fact, cost in facts)
