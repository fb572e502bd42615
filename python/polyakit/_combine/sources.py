"""One shard's draws, from an array, a DataFrame, ArviZ data or a file."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import Floats, floats
from .cmdstan import is_cmdstan, read_draws

if TYPE_CHECKING:
    import pandas as pd


_NUMERAL = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")


@dataclass
class Table:
    """A DataFrame's columns become numbers only when taken, so those left out may hold anything."""

    cells: Floats | pd.DataFrame
    names: list[Hashable] | None = None
    source: str = ""
    parameters_first: bool = False
    """Whether the model's parameters are known to precede the columns made from them."""

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def take(self, places: list[int]) -> Floats:
        """A view, if the places are consecutive and the cells are float64."""
        consecutive = places and places == list(range(places[0], places[0] + len(places)))
        index = slice(places[0], places[-1] + 1) if consecutive else places
        if isinstance(self.cells, np.ndarray):
            return self.cells[:, index]
        from .._tables import numbers

        chosen = self.cells.iloc[:, index]
        if all(dtype.kind in "biuf" for dtype in chosen.dtypes):
            return aligned_floats(chosen.to_numpy(dtype=np.float64, na_value=np.nan), "a shard")
        if not chosen.columns.is_unique:
            raise ValueError(
                f"more than one column is named {chosen.columns[chosen.columns.duplicated()][0]!r}"
            )
        return np.array([numbers(chosen, label) for label in chosen.columns]).T


def aligned_floats(value: Any, name: str) -> Floats:
    array = floats(value, name)
    return array if array.flags.aligned else array.copy()


def as_table(item: Any, label: str) -> Table:
    if isinstance(item, str | os.PathLike):
        return _from_file(os.fsdecode(item), label)
    if hasattr(item, "iloc"):
        frame = item.to_frame() if item.ndim == 1 else item
        return Table(frame, list(frame.columns))
    if hasattr(item, "posterior") or hasattr(item, "data_vars"):
        return _from_arviz(item, label)
    if isinstance(item, Mapping) or hasattr(item, "columns"):
        import pandas as pd

        return as_table(pd.DataFrame({name: item[name] for name in getattr(item, "columns", item)}), label)
    return Table(_as_rows(item, label))


def _as_rows(value: Any, label: str) -> Floats:
    array = aligned_floats(value, label)
    if array.ndim not in (1, 2):
        raise ValueError(f"{label} must have the shape (draws, columns), not {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def _from_file(path: str, label: str) -> Table:
    if not Path(path).is_file():
        raise ValueError(f"{path} is not a file" if Path(path).exists() else f"{path} does not exist")
    if path.lower().endswith(".npy"):
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, SyntaxError, OverflowError) as error:
            raise ValueError(f"{path} is not a whole .npy file of numbers: {error}") from None
        return Table(_as_rows(array, f"{label} ('{path}')"), None, path)
    if is_cmdstan(path):
        draws, names = read_draws(path)
        return Table(draws, list(names), path, parameters_first=True)
    return _from_plain_table(path)


def _from_plain_table(path: str) -> Table:
    import pandas as pd

    from .._tables import read_table

    frame = read_table(path)
    headings = list(frame.columns)
    if headings == list(map(str, range(len(headings)))) or not all(map(_NUMERAL.fullmatch, headings)):
        return Table(frame, list(headings), path)
    with open(path, "rb") as file:
        if len(headings) == 2 and b"," not in file.readline():  # One column, torn at its decimal commas.
            frame = pd.read_csv(path, sep=";", dtype=str)
            return Table(frame, list(frame.columns), path)
    # There is no header, as from numpy.savetxt: the first row is a draw.
    return Table(pd.DataFrame([headings, *frame.to_numpy()]), None, path)


def _from_arviz(data: Any, label: str) -> Table:
    """The posterior group with its chains end to end, then the sampler's log density as lp__."""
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
        labels = [ordered[dim].to_numpy().tolist() for dim in ordered.dims[len(samples) :]]
        elements = [f"{name}[{', '.join(map(str, at))}]" if at else name for at in itertools.product(*labels)]
        rows = int(np.prod(ordered.shape[: len(samples)]))
        blocks.append(floats(ordered, f"{name!r} in {label}").reshape(rows, len(elements)))
        names += elements
    return Table(np.hstack(blocks), names)
