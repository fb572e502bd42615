"""How a table writes its numbers, its labels and its missing values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

# In lower case. "None" and "-" can be answers, so they are missing only among numbers.
MISSING_LABELS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "."})
MISSING_NUMBERS = MISSING_LABELS | {"none", "-"}

GAPS = " '\u2019\u00a0\u202f"
OTHER_MARK = {".": ",", ",": "."}
# A number in lower case, for each decimal mark. The other mark, or a gap, may stand between thousands.
NUMBER = {
    mark: rf"[+-]?(((\d+|[1-9]\d{{0,2}}([{other}{GAPS}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    "|inf|infinity|nan)"
    for mark, other in OTHER_MARK.items()
}
_ANY_NUMBER = re.compile("|".join(NUMBER.values()), re.ASCII)
_WHOLE_CODE = re.compile(r"\+?(-?)0*(\d+?)([.,]0+)?")
_TO_ASCII = str.maketrans("\u2212\uff0d\uff0e" + "".join(map(chr, range(0xFF10, 0xFF1A))), "--.0123456789")
"""The typeset minus, and the full-width forms of East Asian keyboards."""
_IDLE_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # "1 2" is not "12".


@dataclass(frozen=True)
class Notation:
    """A file's cells stay as they were written, and this travels with them until a column is used."""

    is_file: bool = False
    usual_decimal: str = "."
    """The mark to take in a column that could be read in two ways."""
    decimal: str | None = None
    """The mark that the user named."""
    missing_labels: frozenset[str] = frozenset()
    missing_numbers: frozenset[str] = MISSING_NUMBERS
    named: tuple[tuple[Hashable, Any], ...] = ()
    """Columns, each with a category that a fact names, and that so is never missing there."""

    @staticmethod
    def of(frame: pd.DataFrame) -> Notation:
        notation = frame.attrs.get("notation")
        return notation if isinstance(notation, Notation) else Notation()

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.is_file:
            frame.attrs["notation"] = self
        return frame


def tidy(cell: Any) -> str:
    text = str(cell).strip().lower()
    return text if text.isascii() else text.translate(_TO_ASCII)


def is_number(cell: Any) -> bool:
    return _ANY_NUMBER.fullmatch(tidy(cell)) is not None


def label_key(label: Any) -> str:
    """A category without what typing varies: letter case, spaces, a last full stop, and a code's zeros."""
    text = _IDLE_SPACE.sub("", " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split()))
    text = text.rstrip(".") or text
    return code[1] + code[2] if (code := _WHOLE_CODE.fullmatch(text)) else text
