"""Reads a constrained Dirichlet problem from a JSON or TOML file."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._names import matches, suggestion

_KEYS = ("A_ub", "b_ub", "A_eq", "b_eq", "bounds", "groups", "factors", "sd_eq", "outmat", "names")
_MOST_BYTES = 2**28


def read_problem(path: Path, needed: Sequence[str], extra: Sequence[str] = ()) -> dict[str, Any]:
    """The file's entries, of which one must be in `needed`. The library checks their values."""
    from .._tables import Source

    source = Source(path)
    if source.size > _MOST_BYTES:
        raise ValueError(f"{path} is over {_MOST_BYTES >> 20} MB; pass so large a problem from Python")
    with source.text() as file:
        text = file.read()
    if not text.strip():
        raise ValueError(f"{path} is empty")
    kind = "TOML" if source.ending == ".toml" else "JSON"
    try:
        entries = (
            tomllib.loads(text) if kind == "TOML" else json.loads(text, object_pairs_hook=_without_repeats)
        )
    except json.JSONDecodeError as error:
        found = text[error.pos :].partition("\n")[0][:30]
        raise ValueError(
            f"{path} is not valid JSON from {found!r} on line {error.lineno}; "
            "JSON allows no comments, single quotes or comma after a last item"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid {kind}: {error}") from None
    if not isinstance(entries, dict):
        raise ValueError(f"{path} must hold an object with the key {needed[0]}")
    keys = list(dict.fromkeys([*needed, *extra, *_KEYS]))
    problem = _without_repeats((_spelling(key, keys, path), value) for key, value in entries.items())
    if problem.keys().isdisjoint(needed):
        raise ValueError(f"{path} has no {needed[0]}")
    return problem


def _spelling(key: str, keys: Sequence[str], path: Path) -> str:
    if not (found := matches(key, keys)):
        raise ValueError(f"{path} has the unknown key {key!r:.60}; {suggestion(key, keys)}")
    return keys[found[0]]


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r:.60} appears twice")
        entries[key] = value
    return entries
