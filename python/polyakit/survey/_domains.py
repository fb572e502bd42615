"""The rows that each estimate of a request is for, and the keys that the results get."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._arguments import Floats
from .._names import listing
from .._tables import categories, find_column
from ._columns import Mask, Missing, Rows, check_missing, refuse_missing, report_missing
from ._estimate import Estimate, Estimates

Columns: TypeAlias = Hashable | list[Hashable]
Key: TypeAlias = tuple[Any, ...]
Results: TypeAlias = dict[Key, Estimate]


class Part(NamedTuple):
    """One column in one domain."""

    key: Key
    name: str
    rows: Rows

    def within(self, *key: Any) -> Part:
        return Part(self.key + key, _named(self.name, key), self.rows)


class Domains:
    def __init__(self, frame: pd.DataFrame, weights: Floats, by: Columns, missing: Missing) -> None:
        check_missing(missing)
        self._frame, self._missing, self._has_weight = frame, missing, weights > 0
        self._by = [] if by is None else as_list(by)
        self._groupings = [categories(frame, find_column(frame, column)) for column in self._by]
        self.depth = len(self._by)
        """How many parts of a key name the domain."""

    def usable(self, gaps: dict[Hashable, Mask]) -> Rows:
        """`gaps` has the rows in which each column is missing."""
        gaps = gaps | {
            column: codes < 0 for column, (codes, _) in zip(self._by, self._groupings, strict=True)
        }
        usable = self._has_weight.copy()
        for column, gap in gaps.items():
            if self._missing == "error":
                refuse_missing(
                    self._frame, column, gap & usable, "; set missing to 'drop' to leave such rows out"
                )
            report_missing(self._frame, column, gap & usable, "dropped")
            usable &= ~gap
        if not usable.any():
            raise ValueError(f"no row has a value for {listing(gaps)}")
        return np.flatnonzero(usable)

    def parts(self, name: str, gaps: dict[Hashable, Mask], key: Key = ()) -> list[Part]:
        """`key` follows the domain's own."""
        split = _split(self.usable(gaps), self._groupings)
        return [Part(domain + key, _named(name, domain), rows) for domain, rows in split]

    def gather(self, name: str, results: Results, key_names: list[Any]) -> Any:
        """The only estimate, or a mapping. `key_names` name the parts that may follow a domain in a key."""
        if () in results:
            return results[()]
        depth = max(map(len, results))
        padded = {key + ("",) * (depth - len(key)): estimate for key, estimate in results.items()}
        return Estimates(name, padded, [*self._by, *key_names][:depth])


def as_list(columns: Any) -> list[Hashable]:
    return list(columns) if is_list(columns) else [columns]


def is_list(columns: Columns) -> bool:
    return isinstance(columns, list | pd.Index)


def keyed(columns: Columns) -> list[tuple[Hashable, Key]]:
    """Each column, and what it adds to a key: nothing unless they came as a list."""
    if not as_list(columns):
        raise ValueError("the list of columns is empty")
    return [(column, (column,) * is_list(columns)) for column in as_list(columns)]


def _named(name: str, key: Key) -> str:
    return f"{name} ({', '.join(map(str, key))})" if key else name


def _split(rows: Rows, groupings: list[tuple[Rows, list[Any]]]) -> Iterator[tuple[Key, Rows]]:
    if not groupings:
        yield (), rows
        return
    codes, labels = groupings[0]
    for code, part in by_code(rows, codes).items():
        for key, inner in _split(part, groupings[1:]):
            yield (labels[code], *key), inner


def by_code(rows: Rows, codes: Rows) -> dict[int, Rows]:
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return {int(codes[part[0]]): part for part in np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)}
