"""Reads text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

from __future__ import annotations

import csv
import io
import re
import string
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .header import SAMPLE_ROWS, Row, check_above, find_header, has_row_names, is_draw, usual_width
from .notation import is_number
from .source import Source

_ONE_COLUMN = "\x1f"  # A separator that no text holds.
_SEPARATORS = _ONE_COLUMN + "\t;|, "  # Of two that fit, the first is less likely to be part of a cell.
_BLOCK = 2**22  # Arrow reads this much at a time, which must hold a whole row.
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")


def _rows(lines: Iterable[str], sep: str, *, strict: bool = False) -> Iterator[Row]:
    """The rows that are not empty. If a quotation mark is out of place, csv.Error gives the row's line."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line.strip() + "\n" if sep == " " else line)
            yield taken[-1]

    reader, line = csv.reader(feed(), delimiter=sep, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield Row([cell.strip() for cell in cells], line, reader.line_num, taken[0].startswith('"'))
            line = reader.line_num + 1
            taken.clear()
    except csv.Error:
        raise csv.Error(line) from None


@dataclass
class _Split:
    """A file's first rows under one separator."""

    sep: str
    rows: list[Row]
    place: int
    """The header's, among the rows."""

    @classmethod
    def of(cls, lines: list[str], sep: str, names: Set[str]) -> _Split | None:
        rows: list[Row] = []
        with suppress(csv.Error):  # Under a wrong separator, a cell may pass the module's limit.
            rows.extend(_rows(lines, sep))
        if sep == " ":  # The mark of a comment is no cell.
            rows = [
                row._replace(cells=[f"# {row.cells[1]}", *row.cells[2:]])
                if row.cells[0] == "#" and len(row.cells) > 1
                else row
                for row in rows
            ]
        return cls(sep, rows, find_header(rows, names)) if rows else None

    @property
    def header(self) -> Row:
        return self.rows[self.place]

    @property
    def headings(self) -> list[str]:
        below = self.rows[self.place + 1 : self.place + 2]
        is_from_r = self.sep in "\t " and any(has_row_names(self.header, row) for row in below)
        return [""] * is_from_r + self.header.cells

    def merit(self, names: Set[str]) -> tuple[int, bool, float]:
        """The user's columns count most; then being a table of several; then rows as long as the header."""
        table, width = self.rows[self.place :], len(self.headings)
        is_table = width > 1 and usual_width(table) > 1
        if self.sep == ",":  # One column of decimal commas.
            is_table &= not all(_DECIMAL_COMMA.fullmatch(",".join(row.cells)) for row in table)
        if self.sep == " ":  # One column of phrases, or of numbers such as 1 200 under a heading.
            is_table &= any(row.has_number or row.is_quoted for row in table)
            is_table &= self.place == 0 or not all(is_number(" ".join(row.cells)) for row in table)
        fit = sum(len(row.cells) == width for row in table[1:]) / max(len(table) - 1, 1)
        return self.header.count_named(names), is_table, fit


class DelimitedText:
    """`names` are plain names of the columns that the user asked for."""

    def __init__(self, source: Source, names: Set[str], may_lack_header: bool) -> None:
        with source.text() as file:
            lines = _first_lines(file)
        if "\0" in "".join(lines[:1]):
            raise source.not_text()
        splits = [
            split for sep in source.options.sep or _SEPARATORS if (split := _Split.of(lines, sep, names))
        ]
        if not splits:
            raise ValueError(f"{source.name} has no rows of data")
        split = max(splits, key=lambda split: split.merit(names))
        check_above(split.rows, split.place, f"line {split.header.line} of {source.name}")

        self._source, self._header, self.sep = source, split.header, split.sep
        self.has_header = not (may_lack_header and is_draw(split.rows, split.place))
        self._headings = split.headings
        if may_lack_header:
            self._headings[0] = self._headings[0].removeprefix("# ")
        self._lines_above = split.header.last_line if self.has_header else split.header.line - 1
        self._is_padded = (
            self.sep == " "
            or f"{self.sep} " in lines[split.header.line - 1]
            or any(f'{self.sep} "' in line for line in lines)
        )
        self._block = max(_BLOCK, 8 * max(map(len, lines)))

    def read(self) -> pd.DataFrame:
        """Every cell as text, or as missing if it is empty."""
        try:
            columns = self._parse().columns
        except (pa.ArrowInvalid, UnicodeError):
            if self._check_rows():
                cause = f"a row of over {self._block >> 20} MB, or a stray space before a quoted cell"
                raise ValueError(f"{self._source.name} has {cause}") from None
            return pd.DataFrame()
        if any(map(_has_line_end, columns)):  # Arrow lets an unclosed quotation mark swallow rows.
            self._check_rows()
        if (is_kept := _has_content(columns)) is not None:
            for j, column in enumerate(columns):  # One at a time, to spare memory.
                columns[j] = column.filter(is_kept)
        cells = {j: pd.arrays.ArrowExtensionArray(column) for j, column in enumerate(columns)}
        frame = pd.DataFrame(cells, copy=False)
        return frame.set_axis(self._headings, axis=1) if self.has_header else frame

    def locate(self, row: int) -> str:
        """Where a row of data is, counting them from 0."""
        return f"line {next(islice(self._body(), row, None)).line} of {self._source.name}"

    def _parse(self) -> Any:
        def on_other_length(row: Any) -> str:
            return "error" if row.text.strip(f'{string.whitespace}\u00a0"{self.sep}') else "skip"

        names, (file, encoding) = list(map(str, range(len(self._headings)))), self._open()
        with file:
            return pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=self._block,
                    skip_rows=self._lines_above,
                    column_names=names,
                    encoding=encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.sep, newlines_in_values=True, invalid_row_handler=on_other_length
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
                ),
            )

    def _open(self) -> tuple[IO[bytes], str]:
        """Arrow would take the spaces that pad a cell for more cells, or for part of a quoted one."""
        if not self._is_padded:
            return self._source.open(), self._source.encoding
        padding = r"^ +| +(?= |$)" if self.sep == " " else rf'(?<={re.escape(self.sep)}) +(?=")'
        with self._source.text() as file:
            text = re.sub(rf'("[^"]*")|{padding}', r"\1", file.read(), flags=re.MULTILINE)
        return io.BytesIO(text.encode()), "utf8"

    def _body(self, *, strict: bool = False) -> Iterator[Row]:
        with self._source.text() as file:
            above = self._lines_above
            lines = ("\n" if j < above else line for j, line in enumerate(file))
            yield from _rows(lines, self.sep, strict=strict)

    def _check_rows(self) -> bool:
        """Names the first faulty line, which Arrow cannot. If there is none, says whether there are rows."""
        name, width, row = self._source.name, len(self._headings), None
        try:
            for row in self._body(strict=True):
                if (count := len(row.cells)) != width:
                    top = f"the {'header' if self.has_header else 'first row'}, on line {self._header.line},"
                    raise ValueError(
                        f"line {row.line} of {name} has {count} cell{'s' * (count > 1)}, but {top} has "
                        f"{width}; mend or delete it, or name the separator with --sep"
                    )
        except csv.Error as error:
            raise ValueError(
                f"line {error} of {name} has a quotation mark that does not end its cell"
            ) from None
        return row is not None


def _first_lines(file: IO[str]) -> list[str]:
    """Enough to show the header, but few where each is very long."""
    lines = [*islice(file, 3), *file.readlines(_BLOCK // 8)]
    comments = next((j for j, line in enumerate(lines) if line.strip() and not line.startswith("#")), 0)
    return lines[: comments + SAMPLE_ROWS]


def _has_line_end(column: Any) -> bool:
    texts = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _has_content(columns: list[Any]) -> Any:
    """Whether each row has a cell that is not blank; or None if every row has."""
    blank = np.arange(len(columns[0]))
    for j, column in enumerate(columns):
        cells = pc.utf8_trim_whitespace(column.take(blank) if j else column).fill_null("")
        blank = blank[np.asarray(pc.equal(cells, ""), dtype=bool)]
        if blank.size == 0:
            return None
    return pa.array(~np.isin(np.arange(len(columns[0])), blank))
