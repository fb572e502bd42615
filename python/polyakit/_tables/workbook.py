"""Reads a sheet of an Excel or OpenDocument workbook."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import pandas as pd

from .._names import listing, matches, suggestion
from .header import SAMPLE_ROWS, Row, check_above, find_header, is_draw
from .source import Source

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGED = "is damaged, locked by a password, or not a workbook; if it is text, give it the ending .csv"


class Sheet:
    """The sheet that the user named, or else the one with the most of `names` among its headings."""

    def __init__(self, source: Source, names: Set[str], may_lack_header: bool) -> None:
        sheets = _read_sheets(source)
        tops = {title: _first_rows(cells) for title, cells in sheets.items() if not cells.empty}
        if not tops:
            raise ValueError(f"{source.name} has no rows of data")
        places = {title: find_header(rows, names) for title, rows in tops.items()}
        counts = {title: tops[title][place].count_named(names) for title, place in places.items()}
        title, *rivals = (title for title, count in counts.items() if count == max(counts.values()))
        if rivals:
            raise ValueError(
                f"the table could be in any of the sheets {listing([title, *rivals])} of {source.name}; "
                "name one with --sheet or, in Python, pass a DataFrame"
            )
        rows, place, self._name = tops[title], places[title], f"sheet {title!r} of {source.name}"
        check_above(rows, place, f"row {rows[place].line} of {self._name}")
        self.has_header = not (may_lack_header and is_draw(rows, place))
        self._cells = sheets[title].iloc[place + self.has_header :]
        self._headings: Any = rows[place].cells if self.has_header else range(self._cells.shape[1])

    def read(self) -> pd.DataFrame:
        return self._cells.set_axis(self._headings, axis=1)

    def locate(self, row: int) -> str:
        """Where a row of data is, counting them from 0."""
        return f"row {self._cells.index[row] + 1} of {self._name}"


def _read_sheets(source: Source) -> dict[str, pd.DataFrame]:
    """Each sheet's cells as they are typed, without its empty rows and columns."""
    with source.open() as file:
        with source.blaming(_DAMAGED):
            book = pd.ExcelFile(file, engine="calamine")
        titles, wanted = [str(title) for title in book.sheet_names], source.options.sheet
        chosen = titles if wanted is None else [titles[j] for j in matches(wanted, titles)]
        if not chosen:
            raise ValueError(f"{source.name} has no sheet {wanted!r}; {suggestion(wanted, titles)}")
        with source.blaming(_DAMAGED):
            sheets = {
                title: book.parse(title, header=None, dtype=object, na_filter=False) for title in chosen
            }
    for title, cells in sheets.items():
        is_filled = cells.map(lambda cell: not isinstance(cell, str) or bool(cell.strip())).astype(bool)
        sheets[title] = cells.where(is_filled).loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    return sheets


def _first_rows(cells: pd.DataFrame) -> list[Row]:
    top = cells.head(SAMPLE_ROWS)
    texts = [[str(cell).strip() for cell in row] for row in top.to_numpy(dtype=object, na_value="")]
    return [Row(row, index + 1, index + 1) for index, row in zip(top.index, texts, strict=True)]
