"""Matches names as people type them, and lists them in messages."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np


def listing(items: Iterable[Any], most: int = 8) -> str:
    shown = [repr(item.item() if isinstance(item, np.generic) else item)[:60] for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def plain_name(name: Hashable) -> str:
    """A name without what typing varies: letter case, and spaces or underscores between words."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).replace("_", " ").casefold().split())


def matches(name: Hashable, names: Sequence[Hashable]) -> list[int]:
    """The positions of `name` as it is spelt or, if there are none, as it might have been typed."""
    exact = [j for j, other in enumerate(names) if other == name]
    return exact or [j for j, other in enumerate(names) if plain_name(other) == plain_name(name)]


def suggestion(name: Hashable, names: Sequence[Hashable]) -> str:
    spellings = {plain_name(other): other for other in names}
    near = difflib.get_close_matches(plain_name(name), spellings, n=1)
    return f"did you mean {listing([spellings[near[0]]])}?" if near else f"there are {listing(names, 20)}"
