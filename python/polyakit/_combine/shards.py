"""Turns the shards as users give them into arrays whose columns agree."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arguments import Floats
from .sources import Table, aligned_floats, as_table

MOST_SHARDS = 100_000

# The sampler's columns, and the row labels that pandas, R and ArviZ write.
_BOOKKEEPING = re.compile(r".*__|\.?(chain|draw|iteration)|unnamed: \d+|", re.IGNORECASE)


@dataclass
class Shards:
    draws: Floats | list[Floats]
    names: list[Hashable] | None = None
    sources: list[str] = field(default_factory=list)
    log_density: list[Floats] = field(default_factory=list)
    parameters_first: bool = False

    def label(self, m: int) -> str:
        return f"shard {m}" + (f" ('{self.sources[m]}')" if self.sources and self.sources[m] else "")


def gather(shards: Any, columns: Any, density_column: str | None) -> Shards:
    """Float64 arrays are used in place, unless columns must be chosen or put in order."""
    if isinstance(shards, np.ndarray) and shards.dtype != object:
        if shards.ndim != 3:
            raise ValueError(
                f"an array of shards must have the shape (shards, draws, columns), not {shards.shape}"
            )
        if columns is None and density_column is None and len(shards) <= MOST_SHARDS:
            return Shards(aligned_floats(shards, "shards"))
    is_one = isinstance(shards, str | bytes | os.PathLike | Mapping) or hasattr(shards, "columns")
    if is_one or not isinstance(shards, Iterable):
        raise TypeError(
            f"shards must be an array or a list with an item for each shard, not {type(shards).__name__}"
        )

    wanted = None if columns is None else _as_list(columns)
    gathered = Shards([])
    draws: list[Floats] = []
    files: dict[str, int] = {}
    for m, item in enumerate(shards):
        if m == MOST_SHARDS:
            raise ValueError(f"there may be at most {MOST_SHARDS} shards")
        table = as_table(item, f"shard {m}")
        if table.source and files.setdefault(os.path.realpath(table.source), m) != m:
            raise ValueError(f"{table.source} is given twice, which would count its data twice")
        gathered.sources.append(table.source)
        try:
            if density_column is not None:
                gathered.log_density.append(table.take([_find_density(table, density_column)])[:, 0])
            places = _choose(table, wanted, density_column)
            names = None if table.names is None else [table.names[j] for j in places]
            if m == 0:
                gathered.names = names
                gathered.parameters_first = wanted is not None or table.parameters_first
            elif (names is None) != (gathered.names is None):
                raise ValueError("it and shard 0 must both have column names, or neither")
            elif names is not None and gathered.names is not None:
                places = [places[j] for j in _reorder(names, gathered.names)]
            draws.append(table.take(places))
        except (ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{gathered.label(m)}: {error}") from None
    gathered.draws = draws
    if gathered.names is None and wanted is not None and draws:
        gathered.names = list(places)
    return gathered


def _as_list(columns: Any) -> list[Hashable]:
    wanted = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    if not wanted:
        raise ValueError("columns is empty")
    for column in wanted:
        if isinstance(column, bool) or not isinstance(column, str | int | np.integer | tuple):
            raise TypeError(f"columns must hold names or positions, not {type(column).__name__}")
    return wanted


def _find_density(table: Table, name: str) -> int:
    if table.names is None:
        raise ValueError(f"log_density names a column, {name!r}, but the columns have no names")
    found = _find(name, table.names)
    if len(found) > 1:
        raise ValueError(f"log_density must name one column, but {name!r} could mean {len(found)}")
    return found[0]


def _choose(table: Table, wanted: list[Hashable] | None, density_column: str | None) -> list[int]:
    """The positions of the wanted columns. Positions that the user gives count the model's columns alone."""
    names = table.names
    density = None if density_column is None else _find_density(table, density_column)
    model = [
        j
        for j in range(table.width)
        if names is None or (j != density and not _BOOKKEEPING.fullmatch(str(names[j]).strip()))
    ]
    if wanted is None:
        return model
    places: list[int] = []
    for column in wanted:
        if isinstance(column, int | np.integer) and (names is None or column not in names):
            if not -len(model) <= column < len(model):
                raise ValueError(f"columns has the position {column}, but there are {len(model)} columns")
            places.append(model[column])
        elif names is None:
            raise ValueError(f"columns has the name {column!r}, but the columns have no names")
        else:
            places += _find(column, names)
    return list(dict.fromkeys(places))


def variable_of(name: Hashable) -> str:
    """beta, of beta.1 or beta[0]."""
    return re.split(r"\[|[.:](?=\d)", str(name))[0]


def _find(name: Hashable, names: Sequence[Hashable]) -> list[int]:
    """A column by its name, or all the elements of a variable: beta.1, or beta[0]."""
    from .._names import matches, suggestion

    variables = [variable_of(other) for other in names]
    exact = [j for j, other in enumerate(names) if name in (other, variables[j])]
    found = exact or matches(name, names) or matches(name, variables)
    if not found:
        raise ValueError(
            f"no column is named {name!r}; {suggestion(name, list(dict.fromkeys([*variables, *names])))}"
        )
    return found


def _reorder(names: list[Hashable], first: list[Hashable]) -> list[int]:
    """Where in `names` each of the first shard's names is."""
    if names == first and len(set(names)) == len(names):
        return list(range(len(names)))
    from .._names import listing, plain_name

    own, wanted = names, first
    if set(own) != set(wanted):
        own, wanted = [plain_name(name) for name in names], [plain_name(name) for name in first]
    places, needed = {name: j for j, name in enumerate(own)}, set(wanted)
    lacks = [name for name, key in zip(first, wanted, strict=True) if key not in places]
    adds = [name for name, key in zip(names, own, strict=True) if key not in needed]
    if lacks or adds:
        faults = [f"{verb} {listing(found)}" for verb, found in (("lacks", lacks), ("adds", adds)) if found]
        raise ValueError(f"its columns differ from shard 0's: it {' and '.join(faults)}; choose columns")
    if len(places) < len(own) or len(needed) < len(wanted):
        repeated = {key for keys in (own, wanted) for j, key in enumerate(keys) if keys.index(key) != j}
        raise ValueError(f"more than one column is named {listing(repeated)}")
    return [places[name] for name in wanted]
