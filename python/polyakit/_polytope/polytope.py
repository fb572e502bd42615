"""The set of probability vectors, or of any points, that satisfy linear constraints."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from .._arguments import Floats, finite_floats, floats
from .._labels import Labels, aligned, common_labels
from .constraints import (
    Constraints,
    from_arrays,
    read_constraints,
    read_constraints_in_space,
    to_arrays,
    variable_labels,
)
from .numbers import from_hex, read_numbers

SparseRows: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], Floats, Floats]


class Certificate(NamedTuple):
    """Multipliers, by row or by variable, that prove a set empty.

    Write each constraint as ``a @ p <= b`` or ``a @ p == b``, and a lower bound as ``-p[j] <= -low``.
    The sum of ``multiplier * (a - b)`` is then positive in every entry, though its product with a
    feasible p could not be. Only equalities have negative multipliers. With groups, the least entries of
    the sum of ``multiplier * a`` in each group add up to more than the sum of ``multiplier * b``. With no
    simplex, the sum of ``multiplier * a`` vanishes, and that of ``multiplier * b`` is negative.
    """

    ub: dict[int, Fraction]
    eq: dict[int, Fraction]
    lower: dict[int, Fraction]
    upper: dict[int, Fraction]


class InfeasibleError(ValueError):
    """No point satisfies the constraints.

    Attributes
    ----------
    ub_rows, eq_rows : list of int
        Rows of `A_ub` and `A_eq` that conflict.
    lower_bounds, upper_bounds : list of int
        The variables whose bounds take part.
    zero_variables : list of int
        The variables that take part because their alpha is 0. The certificate ignores their entries.
    certificate : Certificate
        The proof.
    reach : (float, float) or None
        In a simplex, if just one row takes part, the least and greatest value that it could have.
    """

    def __init__(
        self,
        message: str,
        certificate: Certificate | None = None,
        zero_variables: Sequence[int] = (),
        reach: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(message)
        self.certificate = certificate or Certificate({}, {}, {}, {})
        self.ub_rows, self.eq_rows, self.lower_bounds, self.upper_bounds = map(sorted, self.certificate)
        self.zero_variables = list(zero_variables)
        self.reach = reach


class RoundedPolytope(NamedTuple):
    """The set in doubles: C++'s `Polytope`. Rows are (indptr, indices, data, rhs) over `live`."""

    size: int
    live: NDArray[np.int64]
    eq: SparseRows
    ub: SparseRows
    interior: Floats
    unresolved: str
    group: list[int]
    log_jacobian: float
    why_no_mass: str
    in_simplex: bool
    fixed: Floats


class Polytope:
    """The vectors p of length `n` with ``p >= 0``, ``sum(p) == 1`` and the given constraints.

    `Polytope.in_space` makes a set with no simplex implied.

    Parameters
    ----------
    n : int
        The number of variables.
    A_ub, b_ub, A_eq, b_eq : array_like or sparse matrix, optional
        ``A_ub @ p <= b_ub`` and ``A_eq @ p == b_eq``. Integers, fractions, decimals and strings such
        as ``"1/3"`` are exact. A row that holds a float with a fractional part is trusted to 12 digits.
    bounds : (low, high) or a sequence of `n` such pairs, optional
        ``low <= p[j] <= high``. None or an infinity means no bound.
    groups : sequence of `n` labels, optional
        The variables of each label sum to 1, in place of them all. Rows may span groups.

    Arguments with pandas labels are matched by name. The first of them gives the order of the variables.

    Raises
    ------
    InfeasibleError
        If there is no such vector.
    """

    _labels: Labels = None

    def __init__(
        self,
        n: int,
        *,
        A_ub: Any = None,
        b_ub: Any = None,
        A_eq: Any = None,
        b_eq: Any = None,
        bounds: Any = None,
        groups: Any = None,
    ) -> None:
        constraints = {
            "A_ub": A_ub,
            "b_ub": b_ub,
            "A_eq": A_eq,
            "b_eq": b_eq,
            "bounds": bounds,
            "groups": groups,
        }
        self._labels = common_labels(variable_labels(constraints))
        self._reduce(read_constraints(n, (), self._labels, **constraints))

    @classmethod
    def in_space(
        cls, A_ub: Any = None, b_ub: Any = None, A_eq: Any = None, b_eq: Any = None, bounds: Any = (0, None)
    ) -> Polytope:
        """The feasible set of `scipy.optimize.linprog`, in any units and with no simplex implied.

        The arguments give the number of variables. Bounds may be negative, and ``(None, None)`` frees a
        variable.

        Raises
        ------
        InfeasibleError
            If the set is empty.
        ValueError
            If it is unbounded. The message names a variable that has no limit.
        """
        constraints = {"A_ub": A_ub, "b_ub": b_ub, "A_eq": A_eq, "b_eq": b_eq, "bounds": bounds}
        labels = common_labels(variable_labels(constraints))
        return cls._of(read_constraints_in_space(labels, **constraints), labels)

    @classmethod
    def _of(cls, constraints: Constraints, labels: Labels = None) -> Polytope:
        polytope = cls.__new__(cls)._reduce(constraints)
        polytope._labels = labels
        return polytope

    def _reused(self, more: Constraints, labels: Labels) -> Polytope:
        """This set under `labels`. Of `more`, only zeros may add to it, and new ones cost a reduction."""
        if not self._rounded.in_simplex:
            raise ValueError("polytope is not in a simplex, so it cannot hold a Dirichlet; use Uniform")
        if more.size != self.n:
            raise ValueError(f"alpha has {more.size} entries, but the polytope has {self.n} variables")
        if more.ub or more.eq or more.bounds or more.groups is not None:
            raise ValueError(
                "polytope stands in place of the constraints and groups; beside it, only rows with a "
                "positive sd_eq may be given"
            )
        if len(more.zeros) and not np.isin(more.zeros, self.zero_variables).all():
            return self._of(
                self._constraints._replace(zeros=np.union1d(self._constraints.zeros, more.zeros)), labels
            )
        twin = Polytope.__new__(Polytope)
        vars(twin).update(vars(self), _labels=labels)
        return self if labels == self._labels else twin

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Any]) -> Polytope:
        return cls.__new__(cls)._reduce(from_arrays(arrays))

    def _to_arrays(self) -> dict[str, NDArray[Any]]:
        return to_arrays(self._constraints)

    def __getstate__(self) -> dict[str, Any]:
        return {**self._to_arrays(), "labels": self._labels}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._labels = state.get("labels")
        self._reduce(from_arrays(state))

    def _reduce(self, constraints: Constraints) -> Polytope:
        result = constraints.to_native().reduce()
        if isinstance(result, tuple):
            message, multipliers, zeros, reach = result
            certificate = Certificate({}, {}, {}, {})
            for kind, index, text in multipliers:
                certificate[kind][index] = from_hex(text)
            raise InfeasibleError(message, certificate, zeros, reach)
        self._constraints, self._reduction, self._rounded = (
            constraints,
            result,
            RoundedPolytope(*result.reduced()),
        )
        return self

    def __repr__(self) -> str:
        kind = "zero" if self._rounded.in_simplex else "fixed"
        counts = f"{len(self.implied_rows)} implied rows, {self.n - len(self._rounded.live)} {kind} variables"
        return f"<Polytope of dimension {self.dim} in {self.n} variables: {counts}>"

    @property
    def n(self) -> int:
        """The number of variables."""
        return self._rounded.size

    @property
    def dim(self) -> int:
        """The dimension of the set: 0 for a single point, and in a simplex at most ``n - 1``."""
        return self._reduction.dimension()

    @property
    def implied_rows(self) -> list[int]:
        """The rows of `A_ub` that hold with equality on the whole set."""
        return self._reduction.implied_rows

    @property
    def zero_variables(self) -> list[int]:
        """The variables that are zero on the whole set."""
        return self._reduction.zero_variables

    @property
    def fixed_variables(self) -> list[int]:
        """The variables that are constant on the set. `interior_point` has their values."""
        return self._reduction.fixed_variables()

    @overload
    def interior_point(self, exact: Literal[False] = False) -> Floats: ...
    @overload
    def interior_point(self, exact: Literal[True]) -> list[Fraction]: ...
    def interior_point(self, exact: bool = False) -> Floats | list[Fraction]:
        """A point at which every variable and every slack is positive that can be.

        With `exact`, it is a list of Fractions that satisfy the exact rows exactly.
        """
        if not isinstance(exact, bool | np.bool_):
            raise TypeError(f"exact must be True or False, not {type(exact).__name__}")
        if exact:
            return [from_hex(text) for text in self._reduction.exact_interior_point()]
        return self._reduction.interior_point()

    def contains(self, p: Any, *, tol: float | None = None) -> bool | NDArray[np.bool_]:
        """Whether p is in the set; for an array of shape ``(..., n)``, whether each point is.

        A point of floats may miss each row by `tol` times the row's largest entry: by default 1e-10, or
        1e-6 for float32. A single point of exact numbers is tested exactly, unless `tol` is given.
        With no simplex, `tol` is a share of the row's terms, at p and at a typical point of the set.
        """
        point = read_numbers(aligned(p, self._labels, "p"), "p")
        shape = point.values.shape
        if shape[-1:] != (self.n,):
            raise ValueError(f"p must have {self.n} entries along its last axis, but its shape is {shape}")
        if tol is None and point.rationals and len(shape) == 1 and np.isin(point.values, (0, 1)).all():
            return self._reduction.contains_exactly(point)
        tolerance = floats((1e-6 if point.single else 1e-10) if tol is None else tol, "tol")
        if tolerance.ndim or not tolerance >= 0:
            raise ValueError(f"tol must be a number that is not negative, not {tol}")
        inside = self._reduction.contains(point.rounded(), float(tolerance))
        return bool(inside[0]) if len(shape) == 1 else inside.reshape(shape[:-1])

    def range(self, c: Any) -> tuple[float, float]:
        """The least and greatest ``c @ p`` on the set."""
        cost = finite_floats(read_numbers(aligned(c, self._labels, "c"), "c").rounded(), "c")
        if cost.shape != (self.n,):
            raise ValueError(f"c must have shape ({self.n},), not {cost.shape}")
        return self._reduction.range(cost)
