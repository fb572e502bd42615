"""Reads a table in the format that its file's ending names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Literal

import pandas as pd

from .._names import plain_name
from .._storage.files import FilePath
from .delimited import DelimitedText
from .notation import MISSING_LABELS, Notation, tidy
from .source import Source
from .strays import refuse_strays
from .typed import TYPED_READERS
from .workbook import WORKBOOKS, Sheet


def read_table(
    file: FilePath | Source,
    names: Iterable[Hashable] = (),
    holds: Literal["sample", "draws", "facts"] = "sample",
) -> pd.DataFrame:
    """A table with its rows numbered from 1. Text stays text until `numbers` or `categories` takes it.

    `names` are columns that the user asked for, and show which row is the header. Draws may have none: their
    columns are then numbered, in a RangeIndex. The caller checks rows of facts, which may be totals.
    """
    source = file if isinstance(file, Source) else Source(file)
    notation, grid = Notation(is_file=True, decimal=source.options.decimal), None
    if source.ending in TYPED_READERS:
        frame = TYPED_READERS[source.ending](source)
    else:
        wanted = {plain_name(name) for name in names if isinstance(name, str)} - {""}
        grid = (Sheet if source.ending in WORKBOOKS else DelimitedText)(source, wanted, holds == "draws")
        has_semicolons = isinstance(grid, DelimitedText) and grid.sep == ";"
        notation = replace(notation, usual_decimal=".,"[has_semicolons], missing_labels=MISSING_LABELS)
        frame = grid.read()
    if frame.empty:
        raise ValueError(f"{source.name} has no rows of data")
    if source.options.missing_values is not None:
        missing = frozenset(map(tidy, source.options.missing_values))
        notation = replace(notation, missing_labels=missing, missing_numbers=missing)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    notation.attach(frame)
    if grid is not None and holds != "facts":
        refuse_strays(frame, grid.locate)
    return frame
