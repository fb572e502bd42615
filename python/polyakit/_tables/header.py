"""Finds the header among a table's first rows, under whatever titles and notes stand above it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set
from statistics import median_low
from typing import NamedTuple

from .._names import plain_name
from .._warn import warn_caller
from .notation import MISSING_LABELS, is_number, tidy

SAMPLE_ROWS = 200
"""How many rows, from the top, show the header and the separator."""
_MOST_NOTE_CELLS = 2  # As in "Year,2024". A wider row with a number in it is data.


class Row(NamedTuple):
    """A row that is not empty, with its cells stripped of spaces."""

    cells: list[str]
    line: int
    last_line: int
    is_quoted: bool = False
    """Whether its first cell is."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        return (self.cells[0] == "#" and len(self.cells) == 1) or self.cells[0].startswith("# ")

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def is_numbers(self) -> bool:
        return self.has_number and all(
            not cell or is_number(cell) or tidy(cell) in MISSING_LABELS for cell in self.cells
        )

    def count_named(self, names: Set[str]) -> int:
        return len(names & set(map(plain_name, self.cells))) if names else 0


def usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows if not row.is_comment)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def find_header(rows: list[Row], names: Set[str]) -> int:
    """The first row that holds the most `names`, unless the table's shape shows as good a one."""
    shaped = _top_of_table(rows)
    counts = [row.count_named(names) for row in rows]
    named = counts.index(max(counts))
    is_data = named > shaped and rows[named].has_number and rows[named].filled <= rows[shaped].filled
    return named if counts[named] > counts[shaped] and not is_data else shaped


def _top_of_table(rows: list[Row]) -> int:
    """The first row that is as wide and as full as most are or, if that is data, the headings above it."""
    width = usual_width(rows)
    body = [j for j, row in enumerate(rows) if len(row.cells) == width and not row.is_comment]
    if not body:
        return 0
    # The first cell is not counted: a title fills it, and pandas leaves it empty above the rows' labels.
    fullness = {j: sum(map(bool, rows[j].cells[1:])) for j in body}
    usual = median_low(fullness.values())
    top = next((j for j in body if fullness[j] >= max(usual, 1)), body[0])
    if top == 0 or not rows[top].has_number:
        return top
    above = rows[top - 1]
    if above.is_comment:  # numpy.savetxt writes its header as one.
        return top - (len(above.cells) == width)
    return top - (len(above.cells) >= width - 1 and (any(above.cells[1:]) or has_row_names(above, rows[top])))


def has_row_names(header: Row, first: Row) -> bool:
    """R's write.table starts each row with its name in quotes, and gives that column no heading."""
    has_one_more = len(first.cells) == len(header.cells) + 1 and first.cells[-1] != ""
    return header.is_quoted and first.is_quoted and has_one_more


def is_draw(rows: list[Row], place: int) -> bool:
    """Whether the row where a header would be is the first draw. Labels such as years are numbers too."""
    cells = rows[place].cells
    labels = [cell for cell in cells if cell]
    if not rows[place].is_numbers or labels == list(map(str, range(len(labels)))):
        return False
    are_whole = all(map(str.isdecimal, labels)) and len(set(labels)) == len(labels) > 1
    below = (cell for row in rows[place + 1 : place + 2] for cell in row.cells[not cells[0] :])
    if not are_whole or any(cell.lstrip("-").isdecimal() for cell in below):
        return True
    warn_caller(f"the whole numbers {', '.join(labels[:3])} were taken for headings, and not for a draw")
    return False


def check_above(rows: list[Row], place: int, where: str) -> None:
    """Only titles and notes may be left out. `where` names the header's line."""
    above = [row for row in rows[:place] if not row.is_comment and row.cells[0] != "#"]
    headings = {plain_name(cell) for cell in rows[place].cells if cell}
    data = [row for row in above if row.is_numbers or (row.has_number and row.filled > _MOST_NOTE_CELLS)]
    if data and rows[place].is_numbers:
        raise ValueError(f"{where} has other cells than the rows of numbers above it")
    if len(data) > 1 or any(row.count_named(headings) > 1 for row in above):
        raise ValueError(f"{where} starts a second table, or a second header; keep one table in a file")
    if data or any(row.filled > 1 for row in above):
        warn_caller(f"{where} was taken for the header, and the rows above it were left out")
