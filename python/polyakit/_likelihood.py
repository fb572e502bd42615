"""Factors and measurements: what multiplies a Dirichlet density."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ._arguments import Floats, finite_floats
from ._labels import Labels, aligned
from ._polytope.constraints import Rows, align_sides
from ._polytope.numbers import Numbers, read_numbers
from ._polytope.polytope import SparseRows
from ._storage.archive import Arrays, require_sound, stored

_PARTS = {"indptr": np.int32, "indices": np.int32, "data": np.float64, "rhs": np.float64}


class Likelihood(NamedTuple):
    """See `Likelihood` in the headers. The factors' right-hand sides are their powers."""

    factors: SparseRows
    measured: SparseRows
    sd: Floats

    def to_arrays(self) -> Arrays:
        """Empty if it is constant, so that older releases still open the file."""
        if len(self.factors[-1]) + len(self.sd) == 0:
            return {}
        rows = {"factors": self.factors, "measured": self.measured}
        arrays: dict[str, Any] = {
            f"{name}_{part}": x for name in rows for part, x in zip(_PARTS, rows[name], strict=True)
        }
        return arrays | {"sd": self.sd}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n: int) -> Likelihood:
        def rows(name: str) -> SparseRows:
            indptr, indices, data, rhs = (
                stored(arrays, f"{name}_{p}", t, (None,)) for p, t in _PARTS.items()
            )
            is_rising = len(indptr) == len(rhs) + 1 and indptr[0] == 0 and (indptr[1:] >= indptr[:-1]).all()
            require_sound(is_rising and indptr[-1] == len(indices) == len(data), f"{name}_indptr")
            places = np.repeat(np.arange(len(rhs)), np.diff(indptr)) * n + indices
            is_inside = ((indices >= 0) & (indices < n)).all()
            require_sound(is_inside and (np.diff(places) > 0).all(), f"{name}_indices")
            return indptr, indices, data, rhs

        return (
            cls(rows("factors"), rows("measured"), stored(arrays, "sd", np.float64, (None,)))
            if arrays
            else CONSTANT
        )


def _sparse(rows: Any, columns: Any, values: Floats, rhs: Floats) -> SparseRows:
    """From entries in C order."""
    kept = values != 0
    indptr = np.searchsorted(rows[kept], np.arange(len(rhs) + 1))
    return indptr.astype(np.int32), columns[kept].astype(np.int32), values[kept], rhs


_NO_ROWS = _sparse(np.empty(0), np.empty(0), np.empty(0), np.empty(0))
CONSTANT = Likelihood(_NO_ROWS, _NO_ROWS, np.empty(0))


def read_factors(factors: Any, n: int, labels: Labels) -> SparseRows:
    if factors is None:
        return _NO_ROWS
    if not isinstance(factors, tuple | list) or len(factors) != 2:
        raise TypeError("factors must be a pair (M, powers)")
    matrix = aligned(factors[0], labels, "the factors' matrix")
    powers = read_numbers(
        align_sides(factors[0], factors[1], "the factors' matrix", "powers"), "powers"
    ).rounded()
    if hasattr(matrix, "tocsr"):
        matrix = matrix.reshape(-1, matrix.shape[-1]).tocsr().copy()
        matrix.sum_duplicates()
        entries = matrix.tocoo()
        rows, columns, values = entries.row, entries.col, finite_floats(entries.data, "factors[0]")
    else:
        matrix = np.atleast_2d(finite_floats(read_numbers(matrix, "factors[0]").rounded(), "factors[0]"))
        rows, columns = np.nonzero(matrix)[-2:]
        values = matrix[matrix != 0]
    if matrix.shape[1:] != (n,):
        raise ValueError(f"the factors' matrix must have shape (k, {n}), not {matrix.shape}")
    count = matrix.shape[0]
    if powers.shape not in ((), (count,)):
        raise ValueError(f"there are {count} factors, but their powers have shape {powers.shape}")
    return _sparse(rows, columns, values, np.broadcast_to(powers, count).copy())


def take_measured(rows: Rows | None, sd_eq: Any, n: int) -> tuple[Rows | None, SparseRows, Floats]:
    """Splits the equalities into exact ones, measured ones, and the standard deviations of those.

    Among the exact ones a measured row stays as 0 = 0, so that messages keep the user's row numbers.
    """
    if sd_eq is None:
        return rows, _NO_ROWS, np.empty(0)
    count = 0 if rows is None else rows.rhs.values.size
    sd = finite_floats(read_numbers(sd_eq, "sd_eq").rounded(), "sd_eq")
    if sd.shape != (count,) and (sd.ndim or not count):
        raise ValueError(f"A_eq has {count} rows, but sd_eq has shape {sd.shape}")
    sd = np.broadcast_to(sd, count)
    if (sd < 0).any():
        raise ValueError(f"sd_eq[{sd.argmin()}] is {sd.min()}; it must not be negative")
    if rows is None or not sd.any():
        return rows, _NO_ROWS, np.empty(0)
    is_measured, row = sd > 0, np.repeat(np.arange(count), np.diff(rows.indptr))
    columns = np.tile(np.arange(n), count) if rows.indices is None else rows.indices
    chosen, renumbered = is_measured[row], np.cumsum(is_measured) - 1
    values = finite_floats(rows.entries.rounded(), "A_eq").ravel()[chosen]
    rhs = finite_floats(rows.rhs.rounded(), "b_eq").ravel()[is_measured]
    exact = rows._replace(entries=_cleared(rows.entries, chosen), rhs=_cleared(rows.rhs, is_measured))
    measured = _sparse(renumbered[row[chosen]], columns[chosen], values, rhs)
    return None if is_measured.all() else exact, measured, sd[is_measured]


def _cleared(numbers: Numbers, places: Any) -> Numbers:
    rationals = {place: text for place, text in numbers.rationals.items() if not places[place]}
    return Numbers(np.where(places, 0, numbers.values.ravel()), rationals, numbers.single)
