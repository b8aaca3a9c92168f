"""The candidates of some example places as rows, and sets of those rows as bits."""

import numpy as np

from nge.rules.interpreter import Frame, Interpreter
from nge.rules.steps import ranges
from nge.rules.terms import Term

_WORD = 64


class Table:
    """A row for each candidate of each place. With no scope, a place is its own one candidate.

    A place's rows lie within one word of 64 bits and end with a spare bit. Adding all ones to them
    carries into that bit just if one is set, so places are counted almost as fast as rows. A place
    with more candidates than a word holds counts as several.

    Attributes:
        owners: Each row's place.
        real: False on the spare rows.
    """

    def __init__(self, interpreter: Interpreter, places: Frame, scope: str | None) -> None:
        self.interpreter, self.scope, self.num_places = interpreter, scope, len(places.graphs)
        self.frame = places if scope is None else interpreter.graphs.expand(places, scope)
        owners = np.arange(self.num_places) if scope is None else self.frame.owners
        positions, spares = np.arange(len(owners)), np.zeros(0, int)
        if scope is not None:
            positions, spares = _layout(np.bincount(owners).tolist())
        size = (positions[-1] + 1) // _WORD * _WORD + _WORD
        self.real = np.zeros(size, bool)
        self.real[positions] = True
        self._rows = np.maximum(self.real.cumsum() - 1, 0)
        self.owners = owners[self._rows]
        self.first_rows = np.flatnonzero(np.diff(self.owners, prepend=-1))
        self._ones, self._spares = pack(self.real), pack(np.isin(np.arange(size), spares))

    def __len__(self) -> int:
        return len(self.real)

    def values(self, term: Term) -> np.ndarray:
        """The term's value on each row."""
        return self.interpreter(term, self.frame)[self._rows]

    def rows_of(self, places: np.ndarray) -> np.ndarray:
        """True on the candidates of the marked places."""
        return places[self.owners] & self.real

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        """True on the places that have a marked candidate."""
        places = np.zeros(self.num_places, bool)
        places[self.owners[rows & self.real]] = True
        return places

    def count_places(self, facts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each column of `facts`, the number of places with one of `rows` at which it holds."""
        if self.scope is None:
            return count_rows(facts, rows)
        words = rows.nonzero()[0]
        met = facts[words]
        met &= rows[words, None]
        met += self._ones[words, None]
        met &= self._spares[words, None]
        return np.bitwise_count(met).sum(axis=0, dtype=np.int32)


def count_rows(facts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each column of `facts`, the number of `rows` at which it holds."""
    words = rows.nonzero()[0]
    met = facts[words]
    met &= rows[words, None]
    return np.bitwise_count(met).sum(axis=0, dtype=np.int32)


def pack(flags: np.ndarray) -> np.ndarray:
    """Flags on the last axis as words."""
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint64)


def unpack(words: np.ndarray) -> np.ndarray:
    """The inverse of `pack`."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little").view(bool)


def _layout(counts: list[int]) -> tuple[np.ndarray, np.ndarray]:
    starts, lengths, free = [], [], 0
    for count in counts:
        while count:
            length = min(count, _WORD - 1)
            if free % _WORD + length >= _WORD:
                free += -free % _WORD
            starts.append(free)
            lengths.append(length)
            free, count = free + length + 1, count - length
    return ranges(np.array(starts), np.array(lengths))[1], np.add(starts, lengths)
