"""`combine`: checks its arguments and calls the core."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import Floats, Seed, floats, require_memory, seed_from, thread_count
from .._native import core
from .result import Combined, warn
from .shards import Shards, gather

# In the order of the C++ enumeration.
METHODS = ("auto", "average", "consensus_diagonal", "consensus", "semiparametric")
_RANDOM = ("auto", "semiparametric")
_MOST_CORRELATED_COLUMNS = 2000  # Past it the core has a better message.


def combine(
    shards: Any,
    method: str = "auto",
    *,
    log_density: ArrayLike | Iterable[ArrayLike] | str | None = None,
    log_prior: Callable[[Floats], ArrayLike] | None = None,
    shuffle: bool = False,
    columns: Iterable[Hashable] | str | int | None = None,
    bandwidth: ArrayLike | None = None,
    anneal: bool = True,
    force: bool = False,
    rng: Seed = None,
    workers: int | None = None,
) -> Combined:
    """Combines draws from the posteriors of M shards of a data set into draws from their product.

    The product is the posterior of the whole data set if each shard used the prior raised to 1 / M.

    Args:
        shards: An array of shape (shards, draws, columns), or a list with an item for each shard: an array
            of shape (draws, columns), a DataFrame, ArviZ data, or the path of a CmdStan, CSV, Parquet or
            .npy file.
        method: "auto", "average", "consensus_diagonal", "consensus" or "semiparametric".
        log_density: For "auto": each shard's log density at its draws, up to a constant, or the name of
            the column that holds it. It makes the result several times as accurate.
        log_prior: For "auto", if each shard used the whole prior: a function from an array of shape
            (points, columns) to the prior's log density at each point.
        shuffle: Whether the three linear methods pair the shards' draws at random, not in order.
        columns: The names or positions of the columns to combine. "beta" stands for all its elements.
        bandwidth: For "semiparametric": the kernel's standard deviation, for all columns or for each.
            By default it follows Silverman's rule.
        anneal: For "semiparametric": whether the kernel narrows as the draws go on.
        force: Whether to combine shards that are too far apart for the result to mean anything.
        rng: A seed or a Generator.
        workers: The most threads to use. The draws do not depend on it.

    Raises:
        ValueError: For bad input, and for shards that are too far apart.

    Warns:
        CombineWarning: If the shards overlap poorly, or `log_density` cannot be used.
    """
    if not isinstance(method, str) or method not in METHODS:
        kind = ValueError if isinstance(method, str) else TypeError
        raise kind(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    for name, flag in (("shuffle", shuffle), ("anneal", anneal), ("force", force)):
        if flag is not True and flag is not False and not (np.isscalar(flag) and flag in (0, 1)):
            raise TypeError(f"{name} must be True or False, not {flag!r}")
    threads = thread_count(workers)
    density_column = log_density if isinstance(log_density, str) else None
    given = gather(shards, columns, density_column)
    _require_memory(given, method)
    draws, overlap, worst_shard, messages = core.combine.combine(
        given.draws,
        METHODS.index(method),
        given.log_density if density_column is not None else _log_densities(log_density),
        None if log_prior is None else _checked(log_prior),
        bool(shuffle),
        [] if bandwidth is None else _bandwidths(bandwidth, given),
        bool(anneal),
        bool(force),
        # Seeding from the system takes longer than a small average.
        seed_from(rng) if shuffle or method in _RANDOM or rng is not None else 0,
        threads,
        given.sources,
        [] if given.names is None else [str(name) for name in given.names],
    )
    for message in messages:
        warn(message)
    return Combined(draws, method, overlap, worst_shard, given.names, given.draws)


def _require_memory(given: Shards, method: str) -> None:
    count = len(given.draws)
    for shard in given.draws if isinstance(given.draws, list) else given.draws[:1]:
        rows, width = shard.shape
        if count * width * max(rows, width) < 2**24:
            continue
        copies = {"auto": 8 * count, "semiparametric": count}.get(method, 1)
        require_memory((copies, rows, width), "the working copies of the draws")
        if method not in ("average", "consensus_diagonal") and width <= _MOST_CORRELATED_COLUMNS:
            require_memory((4 * count, width, width), "the shards' covariances and their factors")


def _log_densities(log_density: Any) -> list[Floats]:
    if log_density is None:
        return []
    if not isinstance(log_density, Iterable) or getattr(log_density, "ndim", 1) == 0:
        raise TypeError(f"log_density must be arrays or a column's name, not {type(log_density).__name__}")
    each: Any = log_density
    if hasattr(each, "ndim") and getattr(each, "dtype", None) != np.object_:
        each = floats(each, "log_density")  # A DataFrame would give its labels.
    rows = [floats(row, "log_density") for row in each]
    if not rows or any(row.ndim not in (1, 2) for row in rows):
        raise ValueError("log_density must have a row of values for each shard, with a value for each draw")
    return [row.ravel() for row in rows]  # ArviZ keeps them as (chains, draws).


def _checked(log_prior: Callable[[Floats], ArrayLike]) -> Callable[[Floats], Floats]:
    if not callable(log_prior):
        raise TypeError(f"log_prior must be a function of an array of points, not {type(log_prior).__name__}")

    def evaluate(points: Floats) -> Floats:
        values = floats(log_prior(points), "what log_prior returns")
        if values.shape not in ((len(points),), (len(points), 1)):
            raise ValueError(
                f"log_prior must return a value for each row of an array of shape {points.shape}, "
                f"not an array of shape {values.shape}"
            )
        return values.ravel()

    return evaluate


def _bandwidths(bandwidth: ArrayLike, given: Shards) -> list[float]:
    widths = floats(bandwidth, "the bandwidth")
    if widths.ndim > 1 or widths.size == 0:
        raise ValueError(
            f"the bandwidth must be a number, or one for each column, not of shape {widths.shape}"
        )
    if widths.size == 1 and len(given.draws):
        return [widths.item()] * int(given.draws[0].shape[1])
    return list(widths.ravel().tolist())
