"""Groups rows that the facts cannot tell apart into cells, and writes each fact as a sum over features."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arguments import Floats, require_memory
from .._native import core
from ._columns import Rows
from ._facts import Fact, Variable, by_variable

if TYPE_CHECKING:
    from .._core import survey as native

# A combination of columns whose mean square is less than this, relative to theirs, is taken to be zero.
_DEPENDENT = 1e-12
_CHUNK = 4096  # Cells whose numbers are transposed at once, within the cache.


class Features(NamedTuple):
    """For each cell, which of `levels` indicators are 1, and then some numbers."""

    codes: NDArray[np.int32]
    numbers: Floats
    levels: int

    @property
    def size(self) -> int:
        return self.levels + int(self.numbers.shape[1])

    @property
    def native(self) -> native.Features:
        return core.survey.Features(*self)


class Cells:
    """A *column* here is a combination of the features. Its total is `column @ totals`.

    Feature 0 is 1 in every cell. Numbers are centred and scaled, so that their units do not matter.
    """

    def __init__(self, facts: Iterable[Fact], weights: Floats) -> None:
        named = {
            variable: [fact.code for fact in table if fact.code is not None]
            for variable, table in by_variable(facts).items()
        }
        rows = np.flatnonzero(weights)
        self._place: dict[tuple[Variable, int | str], int] = {}
        terms, levels = [np.zeros(rows.size, np.int32)], 1
        for variable, codes in named.items():
            lacking = variable.lacks_value(rows)
            if not (codes or lacking.any()):
                continue
            kinds: list[int | str] = ["other", *codes, *["missing"] * bool(lacking.any())]
            self._place |= {(variable, kind): levels + j for j, kind in enumerate(kinds)}
            term = np.zeros(rows.size, np.int32)
            if variable.codes is not None:
                recoded = np.zeros(len(variable.labels) + 1, np.int32)
                recoded[codes] = 1 + np.arange(len(codes))
                term = recoded[variable.codes[rows]]
            term[lacking] = len(kinds) - 1
            terms.append(levels + term)
            levels += len(kinds)

        measured = {variable: variable.numbers for variable in named if variable.numbers is not None}
        cell, examples = _group(rows.size, terms, (numbers[rows] for numbers in measured.values()))
        self.of_row = np.zeros(weights.size, np.intp)
        """Each row's cell. A row of weight 0 is put in the first."""
        self.of_row[rows] = cell
        require_memory((examples.size, len(measured) + len(terms)), "the known facts")
        numbers = np.empty((examples.size, len(measured)))
        self._place |= {(variable, "number"): levels + j for j, variable in enumerate(measured)}
        for first in range(0, examples.size if measured else 0, _CHUNK):
            chosen = rows[examples[first : first + _CHUNK]]
            chunk = [(values[chosen] - each.origin) / each.scale for each, values in measured.items()]
            numbers[first : first + _CHUNK] = np.where(np.isnan(chunk), 0, chunk).T
        self.features = Features(np.column_stack([term[examples] for term in terms]), numbers, levels)
        self.gram = self.features.native.gram(np.ones(examples.size)) / examples.size
        """With equal weights, whose sums are exact, so that it shows whether columns are dependent."""
        self.everyone: Floats = np.eye(1, self.features.size)[0]

    def masses(self, weights: Floats) -> Floats:
        return np.bincount(self.of_row, weights).astype(np.float64, copy=False)

    def totals(self, weights: Floats) -> Floats:
        return self.features.native.totals(self.masses(weights))

    def numerator(self, fact: Fact) -> Floats:
        if fact.variable.codes is None and fact.variable.numbers is None:
            return self.everyone
        return self._feature(fact.variable, "number" if fact.code is None else fact.code)

    def denominator(self, fact: Fact) -> Floats:
        """The indicator of having a value."""
        return self.everyone - self._feature(fact.variable, "missing")

    def equation(self, fact: Fact, value: float, size: float, sign: int = 1) -> tuple[Floats, float]:
        """A column, and its total over `size` when the fact has this value.

        The total is less than that if the fact is below the value, or with a sign of -1 if it is above.
        """
        origin, scale = fact.variable.origin, fact.variable.scale
        centre, target = (0.0, value / size / scale) if fact.is_total else (value, 0.0)
        return sign * (
            self.numerator(fact) - (centre - origin) / scale * self.denominator(fact)
        ), sign * target

    def value(self, fact: Fact, totals: Floats) -> float:
        origin, scale = fact.variable.origin, fact.variable.scale
        above, below = self.numerator(fact) @ totals, self.denominator(fact) @ totals
        return float(scale * above + origin * below if fact.is_total else origin + scale * (above / below))

    def _feature(self, variable: Variable, kind: int | str) -> Floats:
        column = np.zeros(self.features.size)
        if (variable, kind) in self._place:
            column[self._place[variable, kind]] = 1
        return column


def split_span(columns: Floats, gram: Floats) -> tuple[Floats, Floats]:
    """Combinations of the columns: an orthonormal basis of their span, and a basis of those that are zero."""
    lengths = np.sqrt(np.diag(gram) @ columns**2)  # As if nothing cancelled, which is what rounding sees.
    lengths[lengths == 0] = 1
    scaled = columns / lengths
    squares, vectors = np.linalg.eigh(scaled.T @ gram @ scaled)
    vectors, is_kept = vectors / lengths[:, None], squares > _DEPENDENT
    return vectors[:, is_kept] / np.sqrt(squares[is_kept]), vectors[:, ~is_kept]


def _group(count: int, terms: list[NDArray[np.int32]], numbers: Iterable[Floats]) -> tuple[Rows, Rows]:
    """Each row's cell, and a row of each cell. Once most rows differ, each is made a cell of its own."""
    cell = np.zeros(count, np.intp)
    for columns in (terms, numbers):
        for column in columns:
            codes, values = pd.factorize(column, use_na_sentinel=False)
            cell, cells = pd.factorize(cell * values.size + codes)
            if 4 * cells.size > 3 * count:
                return np.arange(count), np.arange(count)
    examples = np.zeros(cells.size, np.intp)
    examples[cell] = np.arange(count)
    return cell, examples
