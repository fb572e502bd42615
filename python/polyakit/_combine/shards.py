"""Turns the shards as users give them into arrays whose columns agree."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import Floats, whole_number
from .._names import listing, matches, plain_name, suggestion
from .._report.variables import variable_of, wholes_of
from .cmdstan import StanRun
from .result import warn
from .sources import Chains, Table, aligned_floats, as_table, chains_of, is_path

MOST_SHARDS = 100_000

# The row labels that pandas, R and ArviZ write.
_ROW_LABELS = re.compile(r"\.?(chain|draw|iteration)|unnamed: \d+|", re.IGNORECASE)


@dataclass
class Shards:
    draws: Floats | list[Floats]
    names: list[Hashable] | None = None
    sources: list[str] = field(default_factory=list)
    log_density: list[Floats] = field(default_factory=list)
    parameters_first: bool = False
    has_names: bool = False
    """False if `names` are only the positions that the user chose."""
    stan_runs: list[StanRun | None] = field(default_factory=list)

    def label(self, m: int) -> str:
        return _label(m, self.sources[m] if self.sources else "")


def _label(m: int, source: str) -> str:
    return f"shard {m}" + (f" ('{source}')" if source else "")


def gather(shards: Any, columns: Any, density_column: str | None, chains: int | None = None) -> Shards:
    """Float64 arrays are used in place, unless columns must be chosen or put in order, or chains joined."""
    if isinstance(shards, np.ndarray) and shards.dtype != object:
        if shards.ndim != 3:
            raise ValueError(
                f"an array of shards must have the shape (shards, draws, columns), not {shards.shape}"
            )
        if columns is None and density_column is None and chains is None and len(shards) <= MOST_SHARDS:
            return Shards(aligned_floats(shards, "shards"))
    wanted = None if columns is None else _as_list(columns)
    gathered, files = Shards([]), set[str]()
    items = list_shards(shards, chains)
    gathered.draws = [_add_shard(gathered, chains_of(item), wanted, density_column, files) for item in items]
    if chains is None and any(map(is_path, items)):
        _refuse_loose_chains(gathered)
    return gathered


def list_shards(shards: Any, chains: int | None) -> list[Any]:
    """An item for each shard. With `chains`, that many of the user's items make one."""
    is_one = is_path(shards) or isinstance(shards, bytes | Mapping) or hasattr(type(shards), "columns")
    if is_one or not isinstance(shards, Iterable):
        raise TypeError(
            f"shards must be an array or a list with an item for each shard, not {type(shards).__name__}"
        )
    count = 1 if chains is None else whole_number(chains, "chains", least=1, most=MOST_SHARDS)
    items = list(itertools.islice(shards, count * MOST_SHARDS + 1))
    if len(items) > count * MOST_SHARDS:
        raise ValueError(f"there may be at most {MOST_SHARDS} shards")
    if chains is None:
        return items
    if len(items) % count:
        raise ValueError(f"chains is {count}, which does not divide the {len(items)} files or items given")
    return [
        Chains(part for item in items[start : start + count] for part in chains_of(item))
        for start in range(0, len(items), count)
    ]


def _add_shard(
    gathered: Shards,
    parts: list[Any],
    wanted: list[Hashable] | None,
    density_column: str | None,
    files: set[str],
) -> Floats:
    """A shard's chains end to end. All but its draws goes into `gathered`, and its paths into `files`."""
    m, draws, levels = len(gathered.sources), list[Floats](), []
    for part in parts:
        if is_path(part):
            if (file := os.path.realpath(part)) in files:
                raise ValueError(f"{os.fspath(part)} is given twice, which would count its data twice")
            files.add(file)
        table = as_table(part, f"shard {m}", [*(wanted or ()), density_column])
        if not draws:
            gathered.sources.append(table.source)
            gathered.stan_runs.append(table.stan_run)
        try:
            _require_same_data(gathered.stan_runs[m], table.stan_run)
            if density_column is not None:
                levels.append(table.take([_find_density(table, density_column)])[:, 0])
            draws.append(table.take(_places(gathered, table, wanted, density_column, m == 0 and not draws)))
            if draws[-1].shape[1] != draws[0].shape[1]:
                raise ValueError("its chains differ in their numbers of columns")
        except (ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{_label(m, table.source)}: {error}") from None
    if levels:
        gathered.log_density.append(np.concatenate(levels))
    return draws[0] if len(draws) == 1 else np.concatenate(draws)


def _places(
    gathered: Shards, table: Table, wanted: list[Hashable] | None, density_column: str | None, is_first: bool
) -> list[int]:
    """The table's chosen columns, in the order that the first table sets."""
    places = _choose(table, wanted, density_column)
    names = None if table.names is None else [table.names[j] for j in places]
    if is_first:
        gathered.has_names = names is not None
        gathered.names = list(places) if names is None and wanted is not None else names
        gathered.parameters_first = wanted is not None or table.stan_run is not None
    elif gathered.has_names != (names is not None):
        raise ValueError("it and shard 0 must both have column names, or neither")
    elif names is not None and gathered.names is not None:
        return [places[j] for j in _reorder(names, gathered.names)]
    return places


def _require_same_data(first: StanRun | None, other: StanRun | None) -> None:
    if first and other and Path(first.data) != Path(other.data):
        raise ValueError(
            f"its chains name different data files, {first.data} and {other.data}; "
            "list each shard's files together, and check chains"
        )


def _refuse_loose_chains(gathered: Shards) -> None:
    """Chains of one shard that counted as shards would count its data several times."""
    sharing: dict[str, dict[str, str]] = {}
    for source, run in zip(gathered.sources, gathered.stan_runs, strict=True):
        if run and run.data:
            sharing.setdefault(run.data, {})[source] = run.chain
    for data, chains in sharing.items():
        if len(chains) == 1:
            continue
        first, second, *_ = chains
        doubt = (
            f"{first} and {second} name the same data file, {data}, as chains of one shard do. List each "
            "shard's files together and give their number as chains (--chains): 1 if each file is a shard"
        )
        # One command that was run for every shard, with its data file rewritten, has one chain number too.
        if len(sharing) > 1 or len(set(chains.values())) > 1:
            raise ValueError(doubt)
        warn(f"each file was taken for a shard, but {doubt}")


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
    model = [j for j in range(table.width) if j != density and not _is_bookkeeping(table, j)]
    if wanted is None:
        words = [j for j in model if table.is_words(j)]
        if words and names is not None:
            warn(f"{listing(names[j] for j in words)} in {table.source} holds only words, and was left out")
            return [j for j in model if j not in words]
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


def _is_bookkeeping(table: Table, place: int) -> bool:
    """A sampler's own column, such as lp__ or s_log__[0]; or labels of rows, which have no fractions."""
    if table.names is None:
        return False
    name = str(table.names[place]).strip()
    if name.endswith("__") or ("__" in name and variable_of(name).endswith("__")):
        return True
    return _ROW_LABELS.fullmatch(name) is not None and not table.has_fractions(place)


def _find(name: Hashable, names: Sequence[Hashable]) -> list[int]:
    """A column by its name, or all the elements of a variable: beta.1, or beta[0]."""
    wholes = [wholes_of(other) for other in names]
    variables = [each[0] for each in wholes]
    exact = [j for j, other in enumerate(names) if name == other or name in wholes[j]]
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
