"""The names that samplers give to the elements of a variable: beta[0, 1], beta.1.2, z.real or pair:2.1."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any

_PART = re.compile(r"\[|[.:](?=\d)|\.(?=(?:real|imag)$)")
_ELEMENT = re.compile(r"(?P<variable>[^\[]+)\[(?P<labels>.+)\]|(?P<stem>.+?)\.(?P<indices>\d+(?:\.\d+)*)")


def wholes_of(name: Hashable) -> list[str]:
    """All that a column is part of, and then itself: pair, pair:2 and pair:2.1."""
    text = str(name)
    return [*(text[: cut.start()] for cut in _PART.finditer(text, 1)), text]


def variable_of(name: Hashable) -> str:
    return wholes_of(name)[0]


def as_arrays(names: Sequence[Hashable]) -> dict[str, tuple[list[list[Any]], list[int]]]:
    """For each variable, the labels along its axes, and its elements' places among the names in C order.

    Elements that do not fill an array each stay a variable with no axes.
    """
    found: dict[str, dict[tuple[Any, ...], int]] = {}
    for j, name in enumerate(names):
        variable, index = _split(str(name))
        found.setdefault(variable, {})[index] = j
    arrays = {}
    for variable, places in found.items():
        axes = [list(dict.fromkeys(labels)) for labels in zip(*places, strict=False)]
        grid = list(itertools.islice(itertools.product(*axes), len(places) + 1))
        if set(grid) == set(places):
            arrays[variable] = axes, [places[index] for index in grid]
        else:
            arrays |= {str(names[j]): ([], [j]) for j in places.values()}
    return arrays


def _split(name: str) -> tuple[str, tuple[Any, ...]]:
    if not (element := _ELEMENT.fullmatch(name)):
        return name, ()
    labels = re.split(", ?", element["labels"]) if element["labels"] else element["indices"].split(".")
    index = tuple(int(label) if re.fullmatch("0|[1-9][0-9]*", label) else label for label in labels)
    return element["variable"] or element["stem"], index
