"""Summaries and conversions of draws, which are arrays of shape (chains, draws, quantities)."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._arguments import Floats, thread_count
from .._native import core
from .variables import as_arrays

if TYPE_CHECKING:
    import pandas as pd

_LEVELS = {"2.5%": 0.025, "50%": 0.5, "97.5%": 0.975}
_STATISTICS = ["mean", "sd", *_LEVELS, "mcse", "ess", "r_hat"]


class Quantity(NamedTuple):
    """What is known of a quantity besides its draws. See `Quantity` in the headers."""

    is_fixed: bool
    noise: float


def _statistics(draws: Floats, quantities: Sequence[Quantity]) -> Floats:
    chains, length, width = draws.shape
    rows = np.ascontiguousarray(draws).reshape(chains * length, width)
    return core.stats.summarize(rows, chains, np.array([*_LEVELS.values()]), thread_count(None), quantities)


def summarize(draws: Floats, names: Sequence[Hashable], quantities: Sequence[Quantity] = ()) -> pd.DataFrame:
    """A row a quantity: mean, sd, quantiles, the mean's Monte Carlo error, bulk ESS and rank R-hat."""
    import pandas as pd

    return pd.DataFrame(_statistics(draws, quantities), index=list(names), columns=_STATISTICS)


def monte_carlo_errors(draws: Floats) -> Floats:
    """The standard error of each quantity's mean, which is 0 for a constant."""
    return _statistics(draws, [Quantity(True, 0)] * draws.shape[-1])[:, _STATISTICS.index("mcse")]


def to_arviz(draws: Floats, names: Sequence[Hashable], *, variable: str | None = None) -> Any:
    """ArviZ data with the arrays that the names show, or one vector `variable` indexed by the names."""
    try:
        import arviz
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_arviz needs ArviZ: install the package arviz") from error

    posterior, dims, coords = {}, {}, {}
    if variable is not None:
        posterior[variable], dims[variable] = draws, [f"{variable}_index"]
        coords[f"{variable}_index"] = [str(name) if isinstance(name, tuple) else name for name in names]
    for name, (axes, places) in as_arrays(names if variable is None else []).items():
        # xarray takes a slash for a path, and these two names for its own dimensions.
        name = name.replace("/", "\N{DIVISION SLASH}")
        while name in ("chain", "draw") or name in posterior:
            name += "_"
        posterior[name] = draws[:, :, places].reshape(*draws.shape[:2], *map(len, axes))
        dims[name] = [f"{name}_dim_{k}" for k in range(len(axes))]
        coords |= zip(dims[name], axes, strict=True)
    if arviz.__version__.startswith("0."):  # The last series for Python 3.11.
        return arviz.from_dict(posterior=posterior, dims=dims, coords=coords)
    return arviz.from_dict({"posterior": posterior}, dims=dims, coords=coords)
