"""Reads tables as people save them. Import it only when one is given: pandas is slow to load."""

from .columns import (
    categories,
    find_column,
    holds_words,
    is_categorical,
    missing_spellings,
    name_rows,
    numbers,
    with_gaps,
)
from .notation import MISSING_LABELS, Notation, label_key
from .reader import read_table
from .source import Source, TableFile

__all__ = [
    "MISSING_LABELS",
    "Notation",
    "Source",
    "TableFile",
    "categories",
    "find_column",
    "holds_words",
    "is_categorical",
    "label_key",
    "missing_spellings",
    "name_rows",
    "numbers",
    "read_table",
    "with_gaps",
]
