"""Finds a table's columns, and takes one as numbers or as categories."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._arguments import Floats
from .._names import listing, matches, suggestion
from .._warn import warn_caller
from .notation import GAPS, NUMBER, OTHER_MARK, Notation, is_number, label_key, tidy

_TRUTHS = {"true": "1", "false": "0"}


def name_rows(frame: pd.DataFrame, chosen: NDArray[np.bool_]) -> str:
    return ("row " if chosen.sum() == 1 else "rows ") + listing(frame.index[chosen])


def find_column(frame: pd.DataFrame, name: Hashable) -> Hashable:
    """The label of the one column that `name` means."""
    if not isinstance(name, Hashable):
        raise TypeError(f"a column must be given by its name, not as a {type(name).__name__}")
    labels: list[Hashable] = list(frame.columns)
    found = [labels[j] for j in matches(name, labels)]
    if len(found) > 1:
        raise ValueError(f"{name!r} could mean any of the columns {listing(found)}; rename one")
    if not found:
        raise ValueError(f"no column is named {name!r}; {suggestion(name, labels)}")
    return found[0]


def _distinct(frame: pd.DataFrame, label: Hashable) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's code, -1 for an empty cell, and the cell that each code stands for."""
    try:
        codes, cells = pd.factorize(frame[label], sort=isinstance(frame[label].dtype, pd.CategoricalDtype))
    except (TypeError, NotImplementedError):
        raise TypeError(f"column {label!r} holds lists or the like, not single values") from None
    return codes, cells.tolist()


def categories(frame: pd.DataFrame, label: Hashable) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's category as a code, -1 where it is missing, and the categories in order.

    Spellings of one category go by the commonest, unless pandas has them as categories of their own.
    """
    codes, cells = _distinct(frame, label)
    cells = [unicodedata.normalize("NFC", cell.strip()) if isinstance(cell, str) else cell for cell in cells]
    is_declared = isinstance(frame[label].dtype, pd.CategoricalDtype)
    is_text = not is_declared and any(isinstance(cell, str) for cell in cells)
    keys = list(map(label_key, cells)) if is_text else cells
    missing = _missing_keys(frame, label)
    commonest_first = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable").tolist()

    spelling: dict[Any, Any] = {}
    merged = []
    for j in range(len(cells)) if is_declared else commonest_first:
        if cells[j] == "" or (missing and (keys[j] if is_text else label_key(cells[j])) in missing):
            continue
        if spelling.setdefault(keys[j], cells[j]) != cells[j]:
            merged.append(f"{cells[j]!r} as {spelling[keys[j]]!r}")
    if merged:
        more = f", and {len(merged) - 5} more" if len(merged) > 5 else ""
        warn_caller(f"in column {label!r}, spellings were merged: {', '.join(merged[:5])}{more}")
    order = list(spelling) if is_declared else sorted(spelling, key=lambda key: _natural_order(spelling[key]))
    place = {key: j for j, key in enumerate(order)}
    recoded = np.array([*(place.get(key, -1) for key in keys), -1], dtype=np.intp)
    return recoded[codes], [spelling[key] for key in order]


def _missing_keys(frame: pd.DataFrame, label: Hashable) -> set[str]:
    notation, labels = Notation.of(frame), list[Hashable](frame.columns)
    missing = set(map(label_key, notation.missing_labels))
    named = {
        key
        for column, category in notation.named
        if (key := label_key(category)) in missing and labels.index(label) in matches(column, labels)
    }
    return missing - named


def _natural_order(value: Any) -> tuple[float, str]:
    try:
        return (np.inf if np.isnan(number := float(value)) else number), str(value)
    except (TypeError, ValueError):
        return np.inf, str(value)


def numbers(frame: pd.DataFrame, label: Hashable) -> Floats:
    """A column as floats, with NaN where a value is missing. Text may have either decimal mark."""
    column, notation = frame[label], Notation.of(frame)
    if column.dtype.kind in "cmM":
        raise TypeError(f"column {label!r} holds {column.dtype} values, not real numbers")
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        values = _parse(frame, label, notation)
    codes = [float(code) for code in map(label_key, notation.missing_numbers) if code.lstrip("-").isdecimal()]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _parse(frame: pd.DataFrame, label: Hashable, notation: Notation) -> Floats:
    if (notation.decimal or notation.usual_decimal) == "." and not any(
        "." in code and is_number(code) for code in notation.missing_numbers
    ):
        with suppress(pa.ArrowException, OverflowError):  # Most columns are plain numbers, which is quicker.
            return _to_floats(pa.array(frame[label], pa.string()))
    codes, cells = _distinct(frame, label)
    is_typed = np.array([isinstance(cell, Real | Decimal) for cell in cells], dtype=bool)
    texts = pa.array(
        ["0" if typed else _number_text(cell, notation) for cell, typed in zip(cells, is_typed, strict=True)],
        pa.string(),
    )
    fits = {
        mark: pc.match_substring_regex(texts, f"^({NUMBER[mark]})$").to_numpy(zero_copy_only=False)
        for mark in notation.decimal or NUMBER
    }
    marks = [mark for mark in fits if fits[mark].all()]
    if not marks:
        wrong = ~max(fits.values(), key=np.sum)
        shown = listing((str(cells[j]) for j in np.flatnonzero(wrong)), 3)
        where = f"{shown} in {name_rows(frame, np.append(wrong, False)[codes])}"
        raise ValueError(f"column {label!r} must hold numbers, written in one way, but has {where}")
    mark = marks[0] if len(marks) == 1 else _settle_mark(texts, label, notation.usual_decimal)
    plain = pc.replace_substring_regex(texts, f"[{OTHER_MARK[mark]}{GAPS}]", "")
    values = np.append(_to_floats(pc.replace_substring(plain, mark, ".")), np.nan)
    values[:-1][is_typed] = [cell for cell, typed in zip(cells, is_typed, strict=True) if typed]
    return values[codes]


def _to_floats(texts: Any) -> Floats:
    return np.array(pc.cast(texts, pa.float64()), dtype=np.float64)


def _number_text(cell: Any, notation: Notation) -> str:
    text = tidy(cell)
    return "nan" if not text or text in notation.missing_numbers else _TRUTHS.get(text, text)


def _settle_mark(texts: Any, label: Hashable, usual: str) -> str:
    """The decimal mark of a column whose every mark has three digits after it, as in 1,234."""
    other = OTHER_MARK[usual]
    unusual = texts.filter(pc.match_substring(texts, other))
    if len(unusual) == 0:
        return usual
    example = unusual[0].as_py()
    raise ValueError(
        f"column {label!r} can be read in two ways: {example!r} is {example.replace(other, '.')} or "
        f"{example.replace(other, '')}; name the decimal mark with --decimal or, in Python, pass numbers"
    )


def is_categorical(frame: pd.DataFrame, label: Hashable) -> bool:
    """Whether a column has pandas' categories, or no number at all. One with a few typing errors has some."""
    column = frame[label]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind in "biufcmM":
        return False
    texts = (_number_text(cell, Notation.of(frame)) for cell in _distinct(frame, label)[1])
    return not any(text != "nan" and is_number(text) for text in texts)


def holds_words(column: pd.Series) -> bool:
    """Whether some cell is a word, and none could be a number, however mistyped."""
    if column.dtype.kind in "biufcmM":
        return False
    texts = (
        text for cell in column if not pd.isna(cell) and (text := _number_text(cell, Notation())) != "nan"
    )
    first = next(texts, "")
    return all(text[:1].isalpha() and not is_number(text) for text in itertools.chain([first], texts))


def missing_spellings(frame: pd.DataFrame, label: Hashable, missing: NDArray[np.bool_]) -> str:
    """How a column's missing values are written, such as "3 spelt 'NA', 1 empty"."""
    cells = frame[label][missing].to_numpy(dtype=object, na_value="")
    counts = pd.Series([str(cell).strip() for cell in cells]).value_counts()
    return ", ".join(
        f"{count} spelt {text!r}" if text else f"{count} empty" for text, count in counts.items()
    )


def with_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """The table for the user's own code, in which what a file spells as missing is NaN."""
    if not Notation.of(frame).is_file:
        return frame
    columns = []
    for label, column in frame.items():
        missing = _missing_keys(frame, label)
        if isinstance(column.dtype, pd.ArrowDtype):
            column = pd.Series(column.to_numpy(dtype=object, na_value=np.nan), frame.index, name=label)
        cells = [cell for cell in column.unique() if label_key(cell) in missing] if missing else []
        columns.append(column.mask(column.isin(cells)).infer_objects())
    table = pd.concat(columns, axis=1)
    table.attrs = {}
    return table
