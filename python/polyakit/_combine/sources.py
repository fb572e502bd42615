"""One shard's draws, from an array, a table, a sampler's own object, or files."""

from __future__ import annotations

import itertools
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import Floats, floats
from .._labels import as_pandas, is_pandas
from .._load import load
from .._run import Run
from .._storage.files import FilePath
from .cmdstan import StanRun, is_cmdstan, read_draws

if TYPE_CHECKING:
    import pandas as pd

    from .._tables import Source

_MOST_CHAINS = 32  # A first axis no longer than this, before a longer one, cannot be that of the draws.


@dataclass
class Table:
    """A DataFrame's columns become numbers only when taken, so those left out may hold anything."""

    cells: Floats | pd.DataFrame
    names: list[Hashable] | None = None
    source: str = ""
    stan_run: StanRun | None = None
    """If CmdStan wrote the draws; it puts the model's parameters before the columns made from them."""

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def take(self, places: list[int]) -> Floats:
        """A view, if the places are consecutive and the cells are float64."""
        consecutive = places and places == list(range(places[0], places[0] + len(places)))
        index = slice(places[0], places[-1] + 1) if consecutive else places
        if isinstance(self.cells, np.ndarray):
            return self.cells[:, index]
        from .._tables import Notation, numbers

        chosen = self.cells.iloc[:, index]
        if not Notation.of(chosen).is_file and all(dtype.kind in "biuf" for dtype in chosen.dtypes):
            return aligned_floats(chosen.to_numpy(dtype=np.float64, na_value=np.nan), "a shard")
        if not chosen.columns.is_unique:
            raise ValueError(
                f"more than one column is named {chosen.columns[chosen.columns.duplicated()][0]!r}"
            )
        draws = np.empty(chosen.shape, order="F")
        for j, label in enumerate(chosen.columns):
            draws[:, j] = numbers(chosen, label)
        return draws

    def is_words(self, place: int) -> bool:
        """Whether a file's column holds remarks or labels, and nothing that could be a mistyped number."""
        if isinstance(self.cells, np.ndarray) or not self.source:
            return False
        from .._tables import holds_words

        return holds_words(self.cells.iloc[:, place])

    def has_fractions(self, place: int) -> bool:
        """Whether a column holds numbers that are not all whole, as no counter or label does."""
        try:
            values = self.take([place])
        except (TypeError, ValueError):
            return False
        return bool((np.isfinite(values) & (values != np.round(values))).any())


def aligned_floats(value: Any, name: str) -> Floats:
    array = floats(value, name)
    return array if array.flags.aligned else array.copy()


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


class Chains(list[Any]):
    """Items that the user said are the chains of one shard."""


def chains_of(item: Any) -> list[Any]:
    """The parts of a shard that are read apart: its chains or files, or else the shard itself."""
    if isinstance(item, Chains):
        return item
    fit = getattr(item, "runset", item)  # CmdStanPy kept its files there before version 2.
    if hasattr(fit, "csv_files"):
        return list(fit.csv_files)
    is_paths = isinstance(item, list | tuple) and len(item) > 0 and is_path(item[0])
    return list(item) if is_paths else [item]


def as_table(item: Any, label: str, wanted: Sequence[Hashable] = ()) -> Table:
    """Chains stand end to end. `wanted` are the columns that the user named."""
    if isinstance(item, np.ndarray):
        return Table(_as_rows(item, label))
    if is_path(item):
        return _from_file(item, label, wanted)
    if isinstance(item, Run):
        return Table(item.draws.reshape(-1, len(item.names)), list(item.names))
    if is_pandas(item := as_pandas(item)):
        return _from_frame(item.to_frame() if item.ndim == 1 else item, label)
    if hasattr(item, "to_dataset") and {"draw", "sample"} & {*item.dims} and not hasattr(item, "data_vars"):
        return _from_arviz(item.to_dataset(name=item.name or "x"), label)
    if hasattr(item, "posterior") or hasattr(item, "data_vars"):
        return _from_arviz(item, label)
    if hasattr(item, "get_samples"):  # NumPyro's MCMC.
        return _from_variables(item.get_samples(), label)
    if isinstance(item, Mapping):
        return _from_variables(_without_chain_axis(item, label), label)
    return Table(_as_rows(item, label))


def _as_rows(value: Any, label: str) -> Floats:
    array = aligned_floats(value, label)
    if array.ndim not in (1, 2):
        raise ValueError(f"{label} must have the shape (draws, columns), not {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def _from_file(path: FilePath, label: str, wanted: Sequence[Hashable]) -> Table:
    import pandas as pd

    from .._tables import Source, read_table

    source = Source(path)
    if source.ending == ".npy":
        table = Table(_as_rows(_read_array(source), f"{label} ('{source.name}')"))
    elif source.ending == ".npz":
        table = as_table(load(path), label)
    elif source.ending == ".nc":
        table = _from_arviz(_read_netcdf(source), source.name)
    elif is_cmdstan(source):
        draws, names, run = read_draws(source)
        table = Table(draws, list(names), stan_run=run)
    else:
        frame = read_table(source, wanted, holds="draws")
        table = Table(frame) if isinstance(frame.columns, pd.RangeIndex) else _from_frame(frame, label)
    table.source = source.name
    return table


def _read_array(source: Source) -> Any:
    with source.blaming("is not a whole .npy file of numbers"):
        if source.is_on_disk:
            return np.lib.format.open_memmap(source.name, mode="r")
        return np.lib.format.read_array(source.open(), allow_pickle=False)


def _read_netcdf(source: Source) -> Any:
    if not all(map(find_spec, ("xarray", "h5netcdf", "h5py"))):
        raise ValueError(f"reading {source.name} needs xarray, h5netcdf and h5py: polyakit's extra netcdf")
    import xarray

    with (
        source.open() as file,
        source.blaming("is cut short, damaged or not a NetCDF-4 file"),
        xarray.open_datatree(file, engine="h5netcdf") as tree,
    ):
        for name in [name for name in tree.children if name not in ("posterior", "sample_stats")]:
            del tree[name]
        return tree.load()


def _from_frame(frame: pd.DataFrame, label: str) -> Table:
    """A column may hold an array in each cell, as Arrow's lists do."""
    columns = [(name, column) for name, column in frame.items() if column.dtype == object and len(column)]
    arrays = {name for name, column in columns if isinstance(column.iloc[0], list | np.ndarray)}
    if not arrays:
        return Table(frame, list(frame.columns))
    return _from_variables(
        {name: cells.tolist() if name in arrays else cells for name, cells in frame.items()}, label
    )


def _without_chain_axis(variables: Mapping[Any, Any], label: str) -> Mapping[Any, Any]:
    """Arrays of shape (chains, draws, ...) are told from those of shape (draws, ...) by their lengths."""
    arrays = {name: _as_array(values, name, label) for name, values in variables.items()}
    starts = {array.shape[:2] for array in arrays.values()}
    if len(starts) != 1 or len(start := starts.pop()) != 2 or start[0] >= start[1]:
        return arrays
    if start[0] > _MOST_CHAINS:
        raise ValueError(
            f"{label} has arrays of shape {start}, which could be (chains, draws) or (draws, elements); "
            "pass it as ArviZ data, or as one array of shape (draws, columns)"
        )
    return {name: array.reshape(-1, *array.shape[2:]) for name, array in arrays.items()}


def _as_array(values: Any, name: Hashable, label: str) -> Any:
    try:
        return values if is_pandas(values) and values.ndim == 1 else np.asanyarray(values)
    except ValueError:
        raise ValueError(f"the draws of {name!r} in {label} differ in shape") from None


def _from_variables(variables: Mapping[Any, Any], label: str) -> Table:
    """Each variable is an array of shape (draws, ...), and gives a column for each element."""
    import pandas as pd

    columns: dict[Hashable, Any] = {}
    for name, values in variables.items():
        array = _as_array(values, name, label)
        if array.ndim <= 1:
            columns[name] = array
            continue
        elements = _element_names(name, [range(length) for length in array.shape[1:]])
        columns |= zip(elements, array.reshape(len(array), len(elements)).T, strict=True)
    shapes = {column.shape for column in columns.values()} - {()}
    if len(shapes) != 1:
        raise ValueError(f"{label} must have the same number of draws of each variable")
    return Table(pd.DataFrame(columns), list(columns))


def _element_names(name: Hashable, axes: Sequence[Sequence[Any]]) -> list[Hashable]:
    return [f"{name}[{', '.join(map(str, at))}]" if at else name for at in itertools.product(*axes)]


def _from_arviz(data: Any, label: str) -> Table:
    """The posterior group, then the sampler's log density as lp__."""
    posterior = getattr(data, "posterior", data)
    variables = dict(posterior.data_vars)
    if not variables:
        raise ValueError(f"{label} has no posterior draws")
    if "lp" in getattr(data, "sample_stats", ()):
        variables["lp__"] = data.sample_stats["lp"]
    blocks, names = [], list[Hashable]()
    for name, variable in variables.items():
        samples = [dim for dim in ("chain", "draw", "sample") if dim in variable.dims]
        if not samples:
            raise ValueError(f"{label}: the variable {name!r} has no dimension named draw")
        ordered = variable.transpose(*samples, ...)
        axes = [ordered[dim].to_numpy().tolist() for dim in ordered.dims[len(samples) :]]
        elements = _element_names(name, axes)
        rows = int(np.prod(ordered.shape[: len(samples)]))
        blocks.append(floats(ordered, f"{name!r} in {label}").reshape(rows, len(elements)))
        names += elements
    return Table(np.hstack(blocks), names)
