"""Reads tables as people save them, finds their columns, and takes a column as numbers or categories."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._arguments import Floats
from ._names import listing, matches, suggestion

# DuckDB splits at the commas when every cell has a decimal one, and the second heading is then like 25;-3.
_TORN_NUMBERS = re.compile(r"^[\deE+-]+([;|\t])[+-]?\d+$")
MISSING_CELLS = ["NA", "N/A", "#N/A", "NaN", "NULL"]
_MISSING_NUMBERS = {"", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_WORDS = dict.fromkeys(_MISSING_NUMBERS, "nan") | {"true": "1", "false": "0"}
_GAPS = " '\u2019\u00a0\u202f"
_OTHER_MARK = {".": ",", ",": "."}
# A number, for each decimal mark. The other mark, or a gap, may stand between thousands.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other}{_GAPS}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|nan"
    )
    for mark, other in _OTHER_MARK.items()
}


def read_table(path: str | os.PathLike[str], named: Sequence[tuple[Hashable, str]] = ()) -> pd.DataFrame:
    """A CSV or Parquet file, with its rows numbered from 1. A CSV's cells stay text until they are used.

    `named` pairs a column with a spelling, such as NA, that is a category there and not a missing value.
    """
    import duckdb

    file = Path(path)
    if not file.is_file():
        raise ValueError(f"{path} is not a file" if file.exists() else f"{path} does not exist")
    source = glob.escape(str(file.absolute()))  # DuckDB would take a pattern or an address.
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            if file.suffix.lower() in (".parquet", ".pq"):
                table = database.read_parquet(source).df()
            else:
                read = partial(
                    database.read_csv, source, all_varchar=True, header=False, quotechar='"', comment=""
                )
                table = _under_header(read().df(), named)
                if torn := _TORN_NUMBERS.search("".join(table.columns[1:2])):
                    table = _under_header(read(sep=torn[1]).df(), named)
    except (duckdb.Error, UnicodeError) as error:
        cause = " ".join(str(error).split("\n\n")[0].splitlines()[:3])[:300]
        raise ValueError(
            f"{path} is not Parquet, or a UTF-8 table with one kind of line end: {cause}"
        ) from None
    if table.empty:
        raise ValueError(f"{path} has no rows of data")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _under_header(cells: pd.DataFrame, named: Sequence[tuple[Hashable, str]]) -> pd.DataFrame:
    """The header is read as cells because DuckDB would rename a repeated heading, and so hide the clash."""
    cells = cells.dropna(how="all")
    if cells.empty:
        return cells
    is_title = cells.iloc[:, 1:].isna().all(axis=1)  # A spreadsheet pads one with empty cells.
    header = int(is_title.argmin())
    headings, body = cells.iloc[header].fillna("").str.strip(), cells.iloc[header + 1 :]
    is_missing = body.isin(MISSING_CELLS)
    for column, spelling in named:
        for j in matches(column, headings.tolist()):
            is_missing.iloc[:, j] &= body.iloc[:, j] != spelling
    return body.mask(is_missing).set_axis(headings.tolist(), axis=1)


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
    if not found and len(labels) == 1 and re.search(r"[,;|\t]", str(labels[0])):
        cause = "the table's lines differ in their numbers of cells, as a footnote or a line of spaces would"
        raise ValueError(f"no column is named {name!r}: {cause}")
    if not found:
        raise ValueError(f"no column is named {name!r}; {suggestion(name, labels)}")
    return found[0]


def categories(frame: pd.DataFrame, label: Hashable) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's category as a code, -1 where it is missing, and the categories in order."""
    try:
        codes, values = pd.factorize(frame[label], sort=isinstance(frame[label].dtype, pd.CategoricalDtype))
    except TypeError:
        raise TypeError(f"column {label!r} holds lists or the like, not categories") from None
    stripped = [
        unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else value
        for value in values.tolist()
    ]
    kept = [value for value in dict.fromkeys(stripped) if value != ""]
    if not isinstance(frame[label].dtype, pd.CategoricalDtype):
        kept.sort(key=_natural_order)
    place = {value: j for j, value in enumerate(kept)}
    return np.array([*(place.get(value, -1) for value in stripped), -1], dtype=np.intp)[codes], kept


def _natural_order(value: Any) -> tuple[float, str]:
    try:
        return (np.inf if np.isnan(number := float(value)) else number), str(value)
    except (TypeError, ValueError):
        return np.inf, str(value)


def numbers(frame: pd.DataFrame, label: Hashable) -> Floats:
    """A column as floats, with NaN where a value is missing. Text may have either decimal mark."""
    column = frame[label]
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype.kind in "cmM":
        raise TypeError(f"column {label!r} holds {column.dtype} values, not real numbers")
    cells = column.to_numpy(dtype=object, na_value=np.nan)
    try:
        values = cells.astype(np.float64)
        if not all(_NUMBER[","].fullmatch(str(cell).strip()) for cell in cells):
            return values
    except (TypeError, ValueError, OverflowError):
        pass
    codes, texts = pd.factorize(np.array([_tidy(cell) for cell in cells], dtype=object))
    fits = {mark: np.array([bool(form.fullmatch(text)) for text in texts]) for mark, form in _NUMBER.items()}
    marks = [mark for mark in fits if fits[mark].all()]
    if not marks:
        wrong = ~max(fits.values(), key=np.sum)[codes]
        where = f"{listing(dict.fromkeys(map(str, cells[wrong])), 3)} in {name_rows(frame, wrong)}"
        raise ValueError(f"column {label!r} must hold numbers, written in one way, but has {where}")
    marked = next((text for text in texts if "." in text or "," in text), None)
    mark = _settle_mark(frame, label, marked) if len(marks) == 2 and marked else marks[0]
    to_python = str.maketrans(mark, ".", _OTHER_MARK[mark] + _GAPS)
    return np.array([float(text.translate(to_python)) for text in texts], dtype=np.float64)[codes]


def is_categorical(frame: pd.DataFrame, label: Hashable) -> bool:
    """Whether a column has pandas' categories, or no number at all. One with a few typing errors has some."""
    column = frame[label]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind in "biufcmM":
        return False
    texts = (text for cell in column.dropna().unique() if (text := _tidy(cell)) != "nan")
    return not any(form.fullmatch(text) for text in texts for form in _NUMBER.values())


def _tidy(cell: Any) -> str:
    text = str(cell).strip().lower().replace("\u2212", "-")
    return _WORDS.get(text, text)


def _settle_mark(frame: pd.DataFrame, label: Hashable, example: str) -> str:
    """The decimal mark of a column whose every mark has three digits after it, as in 1,234."""
    shown = set()
    for _, column in frame.head(1000).select_dtypes(exclude="number").items():
        texts = [_tidy(cell) for cell in column.dropna()]
        marks = [mark for mark, form in _NUMBER.items() if all(map(form.fullmatch, texts))]
        shown.update(marks if len(marks) == 1 else [])
    if "." in example and "," not in shown:
        return "."
    if "," in example and len(shown) == 1:
        return shown.pop()
    readings = f"{example.replace(',', '.')} or {re.sub('[.,]', '', example)}"
    raise ValueError(
        f"column {label!r} can be read in two ways: {example!r} is {readings}; "
        "save it without thousands separators, or with another number of decimals"
    )
