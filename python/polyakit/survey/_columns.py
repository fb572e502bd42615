"""Takes the columns that a survey uses from the user's table."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._arguments import Floats
from .._labels import as_pandas
from .._names import listing, matches
from .._tables import (
    Notation,
    categories,
    find_column,
    label_key,
    missing_spellings,
    name_rows,
    numbers,
    read_table,
)
from .._warn import warn_caller

Rows: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Missing: TypeAlias = Literal["error", "drop"]


def as_frame(table: Any, columns: Iterable[Any], named: Iterable[tuple[Hashable, Any]]) -> pd.DataFrame:
    """A frame of our own, which later changes to the user's do not reach.

    `columns` are those that the user named, and `named` pairs a column with a category that a fact names.
    """
    table = read_table(table, columns) if isinstance(table, str | os.PathLike) else as_pandas(table)
    notation = Notation.of(table) if isinstance(table, pd.DataFrame) else Notation()
    copies_on_write = isinstance(table, pd.DataFrame) and not pd.__version__.startswith("2.")
    try:
        frame = pd.DataFrame(
            table.to_pandas() if hasattr(table, "to_pandas") else table, copy=not copies_on_write
        )
    except (TypeError, ValueError) as error:
        raise type(error)(f"frame must be a table, or convert to a DataFrame: {error}") from None
    if frame.empty:
        raise ValueError("frame has no rows")
    return replace(notation, named=tuple(named)).attach(frame)


def refuse_rows(frame: pd.DataFrame, wrong: Mask, complaint: str, advice: str = "") -> None:
    if wrong.any():
        raise ValueError(f"{complaint} in {name_rows(frame, wrong)}{advice}")


def refuse_missing(frame: pd.DataFrame, name: Hashable, missing: Mask, advice: str = "") -> None:
    if missing.any():
        spellings = missing_spellings(frame, find_column(frame, name), missing)
        refuse_rows(frame, missing, f"column {name!r} is missing ({spellings})", advice)


def report_missing(frame: pd.DataFrame, name: Hashable, missing: Mask, fate: str) -> None:
    """In a file, a category such as NA for Namibia may have been taken for missing."""
    if Notation.of(frame).is_file and (count := missing.sum()):
        spellings = missing_spellings(frame, find_column(frame, name), missing)
        rows = "1 row was" if count == 1 else f"{count} rows were"
        warn_caller(f"{rows} {fate}, as column {name!r} is missing there ({spellings})")


def check_missing(missing: Missing) -> None:
    if not isinstance(missing, str) or missing not in ("error", "drop"):
        raise ValueError(f"missing must be 'error' or 'drop', not {missing!r}")


def measurements(frame: pd.DataFrame, name: Hashable) -> Floats:
    """A column of finite numbers, with NaN where one is missing."""
    values = numbers(frame, find_column(frame, name))
    refuse_rows(frame, np.isinf(values), f"column {name!r} is infinite")
    return values


def complete_numbers(frame: pd.DataFrame, name: Hashable) -> Floats:
    values = measurements(frame, name)
    refuse_missing(frame, name, np.isnan(values))
    return values


def complete_categories(frame: pd.DataFrame, name: Hashable) -> tuple[Rows, list[Any]]:
    codes, labels = categories(frame, find_column(frame, name))
    refuse_missing(frame, name, codes < 0)
    return codes, labels


def find_category(category: Any, labels: Sequence[Any]) -> int | None:
    """The position of a category, which a file may hold as text and the user give as a number."""
    if not isinstance(category, Hashable):
        raise TypeError(f"category must be one value, not a {type(category).__name__}")
    found = matches(category, labels) or [j for j, label in enumerate(labels) if _equal(label, category)]
    if len(found) > 1:
        raise ValueError(f"{category!r} could mean any of {listing(labels[j] for j in found)}")
    return found[0] if found else None


def _equal(first: Any, second: Any) -> bool:
    try:
        return float(first) == float(second)
    except (TypeError, ValueError):
        return label_key(first) == label_key(second)
