"""The known facts of `polyakit survey`, from its options and from tables of facts."""

from __future__ import annotations

import argparse
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .._names import listing, matches, plain_name, suggestion

FORMS = {
    "mean": "COLUMN",
    "total": "COLUMN[:CATEGORY]",
    "share": "COLUMN:CATEGORY",
    "quantile": "COLUMN:LEVEL",
}
_CROSSINGS = "*:,"  # Any of these may join the columns of an interaction, and then its categories.


class _Stated(NamedTuple):
    statistic: str
    column: str
    part: str
    """The category or level, if there is one."""
    value: Any


def read_value(text: str) -> Any:
    try:
        low, colon, high = text.partition(":")
        return tuple(float(end) if end.strip() else None for end in (low, high)) if colon else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number like 0.5 or a range like 0.4:0.6"
        ) from None


def read_option(text: str) -> tuple[str, Any]:
    subject, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} lacks =VALUE")
    return subject, read_value(value)


def split_subject(subject: str, columns: list[Hashable]) -> tuple[str, str]:
    """A column, whose own name may hold a colon, and what follows the colon after it."""
    cuts = [j for j, letter in enumerate(f"{subject}:") if letter == ":"]
    cut = next((j for j in reversed(cuts) if matches(subject[:j], columns)), cuts[0])
    return subject[:cut], subject[cut + 1 :]


def known_facts(options: argparse.Namespace, columns: list[Hashable]) -> dict[str, dict[Any, Any]]:
    """For each statistic, the mapping that `posterior` takes."""
    stated = [fact for path in options.facts for fact in _read_file(path, options)]
    for statistic, form in FORMS.items():
        for subject, value in getattr(options, f"known_{statistic}"):
            column, part = split_subject(subject, columns)
            if statistic != "total" and bool(part) == (statistic == "mean"):
                raise ValueError(f"{subject!r} does not fit --known-{statistic} {form}=VALUE")
            stated.append(_Stated(statistic, column, part, value))
    known: dict[str, dict[Any, Any]] = {statistic: {} for statistic in FORMS}
    for fact in stated:
        column, part = _crossed(fact, columns)
        parts = known[fact.statistic].setdefault(column, {})
        if part in parts or "" in parts or (parts and not part):
            raise ValueError(
                f"the known {fact.statistic} of {listing(filter(None, fact[1:3]))} is given twice"
            )
        parts[part] = fact.value
    return {
        statistic: {column: parts.get("", parts) for column, parts in each.items()}
        for statistic, each in known.items()
    }


def _crossed(fact: _Stated, columns: list[Hashable]) -> tuple[Any, Any]:
    """The column as the table spells it, and the part; for an interaction, tuples of them."""

    def spelt(name: str) -> Hashable:
        return columns[found[0]] if len(found := matches(name, columns)) == 1 else name

    mark = next((mark for mark in _CROSSINGS if mark in fact.column), None)
    if mark is None or not fact.part or matches(fact.column, columns):
        return spelt(fact.column), fact.part
    names, parts = ([each.strip() for each in text.split(mark)] for text in (fact.column, fact.part))
    if len(names) != len(parts):
        raise ValueError(
            f"{fact.part!r} must be {len(names)} categories joined by {mark}, as {fact.column!r} is"
        )
    return tuple(map(spelt, names)), tuple(parts)


def _read_file(path: Path, options: argparse.Namespace) -> Iterator[_Stated]:
    import numpy as np

    from .._tables import MISSING_LABELS, TableFile, find_column, numbers, read_table

    file = TableFile(path, decimal=options.decimal, encoding=options.encoding)
    table = read_table(file, ["statistic", "column", "category", "value"], holds="facts")
    present = [name for name in ("category", "value", "low", "high") if matches(name, list(table.columns))]
    if "low" in present or "high" in present:  # Or a misspelt heading would leave an end open.
        present += ["low", "high"]

    def texts(name: str) -> list[str]:
        return [str(cell).strip() for cell in table[find_column(table, name)].astype(object).fillna("")]

    try:
        statistics, names = texts("statistic"), texts("column")
        parts = texts("category") if "category" in present else [""] * len(table)
        ends = [
            numbers(table, find_column(table, name)) if name in present else np.full(len(table), np.nan)
            for name in ("value", "low", "high")
        ]
    except ValueError as error:
        raise ValueError(f"in the table of facts {path}, {error}") from None
    for row, given, column, part, *values in zip(table.index, statistics, names, parts, *ends, strict=True):
        statistic, where = plain_name(given), f"row {row} of {path}"
        value, low, high = (None if np.isnan(each) else float(each) for each in values)
        if statistic not in (*FORMS, "count"):
            raise ValueError(f"{where} has the statistic {given!r}; {suggestion(given, [*FORMS, 'count'])}")
        if (value is None) == (low is None and high is None):
            raise ValueError(f"{where} must have either a value, or a low or high")
        if statistic in ("mean", "total") and part.lower() in MISSING_LABELS:  # As R writes an empty cell.
            part = ""
        if not column or (statistic != "total" and bool(part) == (statistic == "mean")):
            needed = "no" if statistic == "mean" else "a"
            raise ValueError(f"{where} must have a column and, for a {statistic}, {needed} category")
        part = part.replace(",", ".") if statistic == "quantile" else part
        yield _Stated(
            "total" if statistic == "count" else statistic,
            column,
            part,
            (low, high) if value is None else value,
        )
