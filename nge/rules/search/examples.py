"""Example places of one hint, seen through each scope: the values on offer, and their rankings."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.program import Ranking, Rule, adds_up
from nge.rules.search.aggregates import aggregates
from nge.rules.search.bounds import Measures
from nge.rules.search.effort import EFFORTS, Effort
from nge.rules.search.facts import Facts, all_facts, comparisons, sums_of_two
from nge.rules.search.formula_sets import merit
from nge.rules.search.formulas import likely_formulas
from nge.rules.search.guards import GuardSearch
from nge.rules.search.rankings import Option, Rankings, by_keys, by_value
from nge.rules.search.table import Table
from nge.rules.search.vocabulary import Context, Vocabulary, Word, costs_of
from nge.rules.steps import Steps, agree
from nge.rules.terms import FALSE, NO_NODE, TRUE, Term, number, term

SCOPE_COSTS = {None: 0.0, "in_edges": 0.6, "out_edges": 0.7, "nodes": 1.5, "edges": 2.5}

_MOST_ROWS = 40_000


class Target(NamedTuple):
    """What a rule is wanted for. `blank` is that rule with no cases."""

    blank: Rule
    integer: bool = False
    num_classes: int = 0


class Value(NamedTuple):
    """A value that a case may offer: the rows that have one, and those on which it is the truth."""

    word: Word
    values: np.ndarray
    exists: np.ndarray
    hits: np.ndarray


class Examples:
    """Some places of some true steps."""

    def __init__(
        self, steps: Steps, places: np.ndarray, target: Target, context: Context, effort: Effort
    ) -> None:
        self.target, self.context, self.effort, rule = target, context, effort, target.blank
        self.interpreter, self.frame = steps.interpreter(), steps.frame(rule.on, places)
        self.truth, self.changes = steps.new[rule.name][places], steps.changes(rule)[places]
        self.old = self.interpreter(rule.own, self.frame)
        self.first_nodes = steps.first_node[self.frame.graphs]
        self._sizes = steps.sizes[self.frame.graphs]
        self._views: dict[str | None, View] = {}

    @functools.cached_property
    def scopes(self) -> list[str]:
        """The sets of candidates that a case may choose among."""
        on, has_edges = self.context.on, self.context.has_edges
        scopes = dict(graph=["edges"], node=["in_edges", "out_edges"]).get(on, []) * has_edges
        among_nodes = on != "edge" and (on != "node" or self.effort.depth >= 1 + has_edges)
        if among_nodes and self._sizes.sum() <= _MOST_ROWS:
            scopes.insert(0 if on == "graph" else len(scopes), "nodes")
        return scopes

    def view(self, scope: str | None) -> "View":
        """The examples' candidates in one scope."""
        if scope not in self._views:
            table = Table(self.interpreter, self.frame, scope)
            sums = self._aggregates if scope is None else ()
            self._views[scope] = View(self, Vocabulary(self.context, table, self.effort, sums))
        return self._views[scope]

    def is_right(self, rule: Rule) -> np.ndarray:
        """The places at which a rule gives the truth."""
        return agree(self.interpreter.apply(rule, self.frame), self.truth, rule.rounds_freely)

    @functools.cached_property
    def _aggregates(self) -> list[Word]:
        if not self.effort.aggregates:
            return []
        whole = self.context._replace(on="graph", numbers=(), facts=())
        seen = [(whole, Table(self.interpreter, self.frame.parent or self.frame, "nodes"))]
        for scope in {"in_edges", "out_edges"}.intersection(self.scopes):
            seen.append((self.context, Table(self.interpreter, self.frame, scope)))
        words = [word for each in seen for word in aggregates(Vocabulary(*each, EFFORTS[0]))]
        return sorted(words, key=lambda each: (each.cost, repr(each.term)))[
            : self.effort.aggregates
        ]


class View:
    """The examples' candidates in one scope, with all that may be said of them."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        self._examples, self.vocabulary, self.table = examples, vocabulary, vocabulary.table
        self._rule, self._truth = examples.target.blank, examples.truth[self.table.owners]
        self._searchable: dict[Term, tuple[Facts, Rankings]] = {}
        self._likely: dict[bytes, list[Value]] = {}

    @functools.cached_property
    def facts(self) -> Facts:
        """What a guard may demand, whatever the value."""
        return all_facts(self.vocabulary)

    def value(self, word: Word) -> Value:
        """A term as an offer."""
        values, rule = self.table.values(word.term), self._rule
        exists = self.table.real
        if rule.holds != "flag" and not rule.is_cursor:
            exists = exists & self.table.values(term("is_set", word.term))
        rounds_freely = adds_up(word.term.parts())
        return Value(word, values, exists, exists & agree(values, self._truth, rounds_freely))

    def cost(self, value: Value) -> float:
        """That of an offer of a value, without its guard."""
        return SCOPE_COSTS[self.table.scope] + value.word.cost

    def share(self, value: Value, todo: np.ndarray) -> float:
        """The share of some places at which a value is the truth for some candidate."""
        return float((self.table.places_of(value.hits) & todo).sum() / todo.sum())

    def likely_values(self, todo: np.ndarray) -> list[Value]:
        """The values that are the truth at most of `todo`, for their cost, the likeliest first."""
        if todo.tobytes() not in self._likely:
            wanted, kept = self.table.rows_of(todo), list[Value]()
            for value in map(self.value, sorted(self._words(todo), key=lambda each: each.cost)):
                hits = value.hits & wanted
                if hits.any() and all((hits & ~cheaper.hits).any() for cheaper in kept):
                    kept.append(value)
            kept.sort(key=lambda each: -merit(self.share(each, todo), each.word))
            self._likely[todo.tobytes()] = kept
        return self._likely[todo.tobytes()]

    def search(
        self, value: Value, left: np.ndarray, todo: np.ndarray, more: Sequence[Word] = ()
    ) -> GuardSearch:
        """The search for a guard under which `value` is right at the places that are `left`."""
        vocabulary = self.vocabulary
        if value.word.term not in self._searchable:
            self._searchable[value.word.term] = self._facts_with(value), self._rankings(value)
        facts, rankings = self._searchable[value.word.term]
        if more:
            facts = Facts.joined([facts, Facts.of(more, vocabulary)])
        offered = value.exists & left[self.table.owners]
        search = GuardSearch(self.table, facts, rankings, offered, value.hits, todo, todo & False)
        if vocabulary.effort.depth:
            words = [each for each in vocabulary.numbers if each.term.op != "number"][:16]
            words += [Word(value.word.term, 1.5)] * (self._rule.holds == "number")
            search.measures = Measures(words, np.array([self.table.values(w.term) for w in words]))
        return search

    def ranked_search(
        self, value: Value, ranking: Ranking, left: np.ndarray, todo: np.ndarray
    ) -> GuardSearch:
        """`search` under a given ranking, for one of several offers in a case."""
        search = self.search(value, left, todo)
        order = ranking.order
        option = by_value(value.values, self._truth, order) if order else Option(ranking, 0)
        search.rankings = Rankings(self.table, [option], value.hits)
        return search

    def _words(self, todo: np.ndarray) -> list[Word]:
        vocabulary, examples, holds = self.vocabulary, self._examples, self._rule.holds
        if holds == "number":
            integer = examples.target.integer
            return likely_formulas(vocabulary, examples.truth, examples.old, todo, integer)
        if holds in ("node", "edge"):
            words = vocabulary.nodes if holds == "node" else [*vocabulary.edges, Word(NO_NODE, 0.3)]
        else:
            constants = [number(k) for k in range(examples.target.num_classes)] or [TRUE, FALSE]
            words = [*(Word(each, 0) for each in constants), *vocabulary.reads(holds, 20)]
        if self.table.scope is not None:
            most = 0 if holds == "flag" else 1.2 + vocabulary.effort.depth  # A mask needs no copy.
            return [each for each in words if vocabulary.varies(each.term) and each.cost < most]
        todo = todo & (examples.truth >= 0)
        if holds == "node" and vocabulary.effort.depth and todo.any():
            indices = 1.0 * (examples.truth - examples.first_nodes)
            formulas = likely_formulas(vocabulary, indices, indices, todo, integer=True)
            return words + [Word(term("node", each.term), each.cost) for each in formulas]
        return words

    def _facts_with(self, value: Value) -> Facts:
        """A number on offer may be compared with the hint's own, and with other numbers."""
        if self._rule.holds != "number" or value.word.term.op == "number":
            return self.facts
        own = Word(self._rule.own, -0.65)
        others = self.vocabulary.numbers[: 4 + 8 * self.vocabulary.effort.depth]
        words = [value.word, own, *others]
        matrix = np.vstack(
            [value.values, self.table.values(own.term), self.vocabulary.matrix(others)]
        )
        right = np.arange(1, len(words))
        compared = comparisons(words, matrix, 0 * right, right, costs_of(words[1:]) + 0.9)
        return Facts.joined([self.facts, compared])

    def _rankings(self, value: Value) -> Rankings:
        table, vocabulary, offer = self.table, self.vocabulary, value.word
        if not vocabulary.varies(offer.term):
            return Rankings(table, [Option(Ranking(), 0)], value.hits)
        keys = self._keys
        if self._rule.holds == "node" and offer.cost:  # A pointer may take the lowest on offer.
            keys = vocabulary.distinct([Word(term("index", offer.term), 0.3), *keys])
        if self._rule.holds != "number":
            return Rankings(table, by_keys(keys, vocabulary.matrix(keys), 0), value.hits)
        # If either will do, a number that mostly falls takes the least.
        examples = self._examples
        falls = np.mean((examples.truth < examples.old)[examples.changes]) >= 0.5
        costs = dict(least=0.05 * (not falls), greatest=0.05 * falls)
        options = [by_value(value.values, self._truth, *each) for each in costs.items()]
        return Rankings(table, options + by_keys(keys, vocabulary.matrix(keys), 1), value.hits, 2)

    @functools.cached_property
    def _keys(self) -> list[Word]:
        """The numbers that may rank candidates."""
        vocabulary = self.vocabulary
        if self._rule.holds == "number" and not vocabulary.effort.depth:
            return []
        words = itertools.chain(vocabulary.numbers, sums_of_two(vocabulary))
        varying = [
            each for each in words if vocabulary.varies(each.term) and each.term.op != "index"
        ]
        return vocabulary.distinct(varying, vocabulary.effort.keys)
