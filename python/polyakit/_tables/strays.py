"""Refuses rows that have the header's length but are not data: a second header, a footnote, or totals."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from .._names import plain_name
from .columns import numbers
from .notation import Notation, is_number

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?")
_NOTE = re.compile(r"(sources?|notes?) ?:.*")
_FEWEST_TERMS = 3  # A sum of fewer may be chance.
_ROUNDED_SUM = 1e-4  # How far, relatively, a printed total may be from the sum of the printed terms.


def refuse_strays(frame: pd.DataFrame, locate: Callable[[int], str]) -> None:
    """`locate` says where the row at a position is in the file."""
    if (row := _second_header(frame)) is not None:
        raise ValueError(f"{locate(row)} repeats the header, as if a table was appended; delete that row")
    last = _texts(frame, -1)
    if _is_footnote(frame, last):
        raise ValueError(
            f"{locate(len(frame) - 1)} looks like a footnote, {last[0]!r:.60}; "
            "delete it or, if it is data, write NA in its empty cells"
        )
    if _is_totals(frame, last):
        raise ValueError(
            f"{locate(len(frame) - 1)} looks like a row of totals; delete it or, if it is data, move it up"
        )


def _texts(frame: pd.DataFrame, row: int) -> list[str]:
    return [str(cell).strip() for cell in frame.iloc[[row]].to_numpy(dtype=object, na_value="")[0]]


def _second_header(frame: pd.DataFrame) -> int | None:
    headings = [str(label) for label in frame.columns]
    words = {plain_name(heading) for heading in headings if heading and not is_number(heading)}
    if len(words) < 2:
        return None
    column = frame.iloc[:, next(j for j, heading in enumerate(headings) if plain_name(heading) in words)]
    spellings = {
        spell(mark + heading)
        for heading in filter(None, headings)
        for spell in (str, str.lower, str.upper, str.title)
        for mark in ("", "\N{BYTE ORDER MARK}")  # Joining two files leaves the second one's.
    }
    for row in np.flatnonzero(column.isin(spellings)).tolist():
        if words <= {plain_name(cell.lstrip("\N{BYTE ORDER MARK}")) for cell in _texts(frame, row)}:
            return int(row)
    return None


def _is_alone(column: pd.Series) -> bool:
    return int(column.isin([column.iloc[-1]]).sum()) == 1


def _is_footnote(frame: pd.DataFrame, last: list[str]) -> bool:
    """Text in the first cell alone. Among the names of rows, only a phrase is suspect."""
    text, column = last[0], frame.iloc[:, 0]
    if not text or is_number(text) or not _is_alone(column):
        return False
    is_lone_cell = not any(last[1:]) and frame.iloc[:, 1:].notna().any(axis=None)
    return bool(_NOTE.fullmatch(plain_name(text)) or (is_lone_cell and (" " in text or not column.is_unique)))


def _is_totals(frame: pd.DataFrame, last: list[str]) -> bool:
    """A row that is labelled so; or one with a gap, whose every number is the sum of those above it."""
    first = next(j for j, text in enumerate(last) if text)
    if _TOTAL.fullmatch(plain_name(last[first])) and _is_alone(frame.iloc[:, first]):
        return True
    places = [j for j, text in enumerate(last) if is_number(text)]
    if not places or len(frame) <= _FEWEST_TERMS:
        return False
    has_gap = any(not text and frame.iloc[:-1, j].notna().all() for j, text in enumerate(last))
    return has_gap and all(_ends_in_sum(frame, j) for j in places)


def _ends_in_sum(frame: pd.DataFrame, place: int) -> bool:
    try:
        values = numbers(Notation.of(frame).attach(frame.iloc[:, [place]]), frame.columns[place])
    except ValueError:
        return False
    terms = np.nan_to_num(values[:-1])
    is_sum = math.isclose(values[-1], terms.sum(), rel_tol=_ROUNDED_SUM)
    return is_sum and int(np.count_nonzero(terms)) >= _FEWEST_TERMS
