"""Constraints as the user gave them: checked, held exactly, and storable as plain arrays."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set, Sized
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import require_memory, whole_number
from .._labels import Labels, aligned, as_pandas, common_labels, is_pandas, labels_in
from .._native import exact
from .._storage.archive import Arrays, require_sound, stored
from .numbers import MOST_DIGITS, Numbers, from_hex, read_numbers

Integers: TypeAlias = NDArray[np.int64]


class Rows(NamedTuple):
    """Compressed sparse rows with their right-hand sides. Full rows need no `indices`."""

    indptr: Integers
    indices: NDArray[np.int32] | None
    entries: Numbers
    rhs: Numbers


class Constraints(NamedTuple):
    size: int
    ub: Rows | None
    eq: Rows | None
    bounds: Numbers | None
    """A pair for each variable, or one for all."""
    zeros: Integers
    groups: Integers | None = None
    """Numbered from 0."""
    in_simplex: bool = True

    def to_native(self) -> exact.Constraints:
        if self.in_simplex:
            native = exact.Constraints(self.size if self.groups is None else self.groups.tolist())
        else:
            native = exact.Constraints.in_space(self.size)
        for equal, rows in enumerate((self.ub, self.eq)):
            if rows is not None:
                native.add_rows(bool(equal), *rows)
        if self.bounds is not None:
            native.add_bounds(self.bounds)
        native.force_zeros(self.zeros.tolist())
        return native


def read_constraints(
    n: Any,
    zeros: Any,
    labels: Labels = None,
    *,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = None,
    groups: Any = None,
) -> Constraints:
    """Whatever has labels is put in the order of `labels`."""
    size = _read_size(n)
    ub, eq = _read_rows(A_ub, b_ub, size, "ub", labels), _read_rows(A_eq, b_eq, size, "eq", labels)
    pairs = _read_bounds(bounds, labels)
    _require_pairs(pairs, size)
    _require_no_negative(pairs)
    numbers = _read_groups(aligned(groups, labels, "groups"), size)
    return Constraints(size, ub, eq, pairs, np.array(zeros, dtype=np.int64), numbers)


def read_constraints_in_space(
    labels: Labels, *, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any
) -> Constraints:
    """As linprog reads them: the arguments give the number of variables, and no bounds means (0, None)."""
    pairs = _read_bounds(bounds, labels) or _read_bounds((0, None), None)
    assert pairs is not None
    widths = [*map(_width, (A_ub, A_eq)), len(pairs.values) if pairs.values.ndim == 2 else 0]
    if not any(widths):
        raise ValueError(
            "the number of variables is unknown: give A_ub, A_eq, or a pair of bounds for each variable"
        )
    size = _read_size(next(filter(None, widths)))
    ub, eq = _read_rows(A_ub, b_ub, size, "ub", labels), _read_rows(A_eq, b_eq, size, "eq", labels)
    _require_pairs(pairs, size)
    return Constraints(size, ub, eq, pairs, np.empty(0, np.int64), in_simplex=False)


def _width(A: Any) -> int:
    """The number of columns of a matrix or of one row, or 0 if that does not show."""
    if hasattr(A, "shape"):
        return int(A.shape[-1]) if A.shape else 0
    if not isinstance(A, Sequence) or isinstance(A, str) or not A:
        return 0
    return len(A[0]) if isinstance(A[0], Sized) and not isinstance(A[0], str) else len(A)


def variable_labels(constraints: Mapping[str, Any]) -> list[list[Hashable]]:
    """Each set of labels that the arguments give to the variables."""
    found = [
        labels
        for name in ("A_ub", "A_eq", "groups")
        for labels in labels_in(as_pandas(constraints.get(name)))
    ]
    bounds = constraints.get("bounds")
    return [labels for labels in found + labels_in(bounds, 0) * _is_by_variable(bounds) if labels]


def align_sides(A: Any, b: Any, A_name: str, b_name: str) -> Any:
    """The right-hand sides in the order of the rows."""
    if not (is_pandas(A) and A.ndim == 2 and is_pandas(b)):
        return b
    axis = 0 if len(b) == b.size else 1
    return aligned(
        b, common_labels([*labels_in(A, 0), *labels_in(b, axis)]), b_name, axis, f"{A_name}'s rows"
    )


def _is_by_variable(bounds: Any) -> bool:
    """Whether labelled bounds have a pair for each label. A Series of two numbers is one pair for all."""
    return is_pandas(bounds) and bounds.size > 0 and (bounds.ndim == 2 or np.ndim(bounds.iloc[0]) > 0)


def _read_size(n: Any) -> int:
    size = whole_number(n, "n", least=1, most=exact.most_variables)
    require_memory((20, size), "the working arrays")
    return size


def _read_groups(groups: Any, size: int) -> Integers | None:
    if groups is None:
        return None
    if isinstance(groups, str | Mapping | Set) or not isinstance(groups, Iterable):
        raise TypeError(
            f"groups must be a sequence with a label for each variable, not {type(groups).__name__}"
        )
    names, numbers = list(groups), dict[Hashable, int]()
    if len(names) != size:
        raise ValueError(f"groups has {len(names)} labels, but there are {size} variables")
    for j, name in enumerate(names):
        if (
            not isinstance(name, Hashable)
            or name is None
            or (str(name) in ("nan", "<NA>", "NaT") and not isinstance(name, str))
        ):
            raise ValueError(f"groups[{j}] is {name!r:.40}, which is no label")
        numbers.setdefault(name, len(numbers))
    return np.array([numbers[name] for name in names], dtype=np.int64) if len(numbers) > 1 else None


def _read_rows(A: Any, b: Any, size: int, kind: str, labels: Labels) -> Rows | None:
    b = as_pandas(align_sides(A, b, f"A_{kind}", f"b_{kind}"))
    A = aligned(A, labels, f"A_{kind}")
    rhs = read_numbers(() if b is None else b, f"b_{kind}")
    if sum(length > 1 for length in rhs.values.shape) > 1:
        raise ValueError(f"b_{kind} must be a vector, but its shape is {rhs.values.shape}")
    entries = None if hasattr(A, "tocsr") else read_numbers(() if A is None else A, f"A_{kind}")
    shape = A.shape if entries is None else entries.values.shape
    if len(shape) not in (1, 2):
        raise ValueError(f"A_{kind} must be a matrix, but its shape is {shape}")
    count, width = (0, size) if 0 in shape else (1, *shape)[-2:]

    if count == rhs.values.size == 0:
        return None
    if A is None or b is None:
        given, missing = ("A", "b") if b is None else ("b", "A")
        raise ValueError(f"{given}_{kind} was given without {missing}_{kind}")
    if width != size:
        raise ValueError(f"A_{kind} has {width} columns, but there are {size} variables")
    if count != rhs.values.size:
        raise ValueError(f"A_{kind} has {count} rows, but b_{kind} has {rhs.values.size} entries")

    if entries is not None:
        return Rows(np.arange(count + 1) * size, None, entries, rhs)
    A = A.reshape(count, size).tocsr()
    if not A.has_canonical_format:
        A = A.copy()
        A.sum_duplicates()
    entries = read_numbers(A.data[: A.nnz], f"A_{kind}")
    return Rows(A.indptr.astype(np.int64), A.indices[: A.nnz].astype(np.int32), entries, rhs)


def _read_bounds(bounds: Any, labels: Labels) -> Numbers | None:
    bounds = as_pandas(aligned(bounds, labels, "bounds", axis=0) if _is_by_variable(bounds) else bounds)
    if bounds is None:
        return None
    if is_pandas(bounds):
        bounds = bounds.tolist() if bounds.ndim == 1 else bounds
    elif hasattr(bounds, "lb") and (hasattr(bounds, "A") or hasattr(bounds, "fun")):
        raise TypeError(
            f"bounds cannot be a {type(bounds).__name__}: give rows as A_ub and b_ub, or A_eq and b_eq"
        )
    elif hasattr(bounds, "lb") and hasattr(bounds, "ub"):  # scipy.optimize.Bounds
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    pairs = read_numbers(_without_none(bounds), "bounds")
    return pairs if pairs.values.size else None


def _require_pairs(pairs: Numbers | None, size: int) -> None:
    if pairs is not None and pairs.values.shape not in ((2,), (1, 2), (size, 2)):
        shape = pairs.values.shape
        raise ValueError(f"bounds must be one (low, high) pair or {size} of them, but its shape is {shape}")


def _require_no_negative(pairs: Numbers | None) -> None:
    if pairs is None:
        return
    lows = pairs.values.reshape(-1)[::2]
    negative = np.flatnonzero(np.isfinite(lows) & (lows < 0)).tolist()
    negative += [at // 2 for at, text in pairs.rationals.items() if at % 2 == 0 and from_hex(text) < 0]
    if negative:
        where = f"bounds[{min(negative)}]" if lows.size > 1 else "bounds"
        raise ValueError(
            f"{where} has a negative lower bound, but the variables are probabilities and are never below 0; "
            "write 0 if that is what you mean, or use Uniform for a set that is not in a simplex"
        )


def _without_none(bounds: Any, depth: int = 0) -> Any:
    if isinstance(bounds, np.ndarray) and bounds.dtype == object:
        bounds = bounds.tolist()
    if not isinstance(bounds, list | tuple) or depth > 1:
        return bounds
    if len(bounds) == 2 and not any(isinstance(item, list | tuple | np.ndarray) for item in bounds):
        return (-np.inf if bounds[0] is None else bounds[0], np.inf if bounds[1] is None else bounds[1])
    return [_without_none(pair, depth + 1) for pair in bounds]


def to_arrays(constraints: Constraints) -> Arrays:
    arrays = {"size": np.array(constraints.size), "zeros": constraints.zeros}

    def store(name: str, numbers: Numbers) -> None:
        arrays[name] = numbers.values.reshape(-1)
        arrays[f"{name}_single"] = np.array(numbers.single)
        arrays[f"{name}_positions"] = np.array(list(numbers.rationals), dtype=np.int64)
        arrays[f"{name}_rationals"] = np.frombuffer(" ".join(numbers.rationals.values()).encode(), np.uint8)

    for kind, rows in (("ub", constraints.ub), ("eq", constraints.eq)):
        if rows is not None:
            store(f"A_{kind}", rows.entries)
            store(f"b_{kind}", rows.rhs)
            if rows.indices is not None:
                arrays[f"A_{kind}_indptr"], arrays[f"A_{kind}_indices"] = rows.indptr, rows.indices
    if constraints.groups is not None:
        arrays["groups"] = constraints.groups
    if not constraints.in_simplex:
        arrays["in_space"] = np.array(True)
    if constraints.bounds is not None:
        store("bounds", constraints.bounds)
    for name, array in arrays.items():
        arrays[name] = array.view()
        arrays[name].flags.writeable = False
    return arrays


def from_arrays(arrays: Arrays) -> Constraints:
    """The inverse of `to_arrays`, which trusts nothing."""
    size = _read_size(stored(arrays, "size", np.int64, ()).item())
    bounds = _stored_numbers(arrays, "bounds") if any(key.startswith("bounds") for key in arrays) else None
    require_sound(bounds is None or bounds.values.size in (2, 2 * size), "bounds")
    ub, eq = (_stored_rows(arrays, size, kind) for kind in ("ub", "eq"))
    groups = stored(arrays, "groups", np.int64, (size,)) if "groups" in arrays else None
    zeros = stored(arrays, "zeros", np.int64, (None,))
    in_space = "in_space" in arrays and bool(stored(arrays, "in_space", np.bool_, ()))
    require_sound(not in_space or (groups is None and not len(zeros)), "in_space")
    return Constraints(size, ub, eq, bounds, zeros, groups, not in_space)


def _stored_numbers(arrays: Arrays, name: str) -> Numbers:
    values = stored(arrays, name, np.float64, (None,))
    positions = stored(arrays, f"{name}_positions", np.int64, (None,))
    texts = stored(arrays, f"{name}_rationals", np.uint8, (None,)).tobytes().decode("latin-1").split()
    rational = re.compile(f"-?[0-9a-f]{{1,{MOST_DIGITS}}}/[1-9a-f][0-9a-f]{{0,{MOST_DIGITS}}}")
    require_sound(len(texts) == len(positions) and all(map(rational.fullmatch, texts)), f"{name}_rationals")
    inside = ((positions >= 0) & (positions < len(values))).all()
    require_sound(inside and not values[positions].any(), f"{name}_positions")
    single = bool(stored(arrays, f"{name}_single", np.bool_, ()))
    return Numbers(values, dict(zip(positions.tolist(), texts, strict=True)), single)


def _stored_rows(arrays: Arrays, size: int, kind: str) -> Rows | None:
    name = f"A_{kind}"
    if not any(key.startswith((name, f"b_{kind}")) for key in arrays):
        return None
    entries, rhs = _stored_numbers(arrays, name), _stored_numbers(arrays, f"b_{kind}")
    indptr, indices = np.arange(len(rhs.values) + 1) * size, None
    if f"{name}_indptr" in arrays:
        indptr = stored(arrays, f"{name}_indptr", np.int64, (None,))
        indices = stored(arrays, f"{name}_indices", np.int32, (None,))
        rising = len(indptr) == len(rhs.values) + 1 and indptr[0] == 0 and (indptr[1:] >= indptr[:-1]).all()
        require_sound(rising, f"{name}_indptr")
        require_sound(len(indices) == indptr[-1], f"{name}_indices")
    require_sound(len(entries.values) == indptr[-1], name)
    return Rows(indptr, indices, entries, rhs)
