"""`combine`: checks its arguments and calls the core."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import Floats, Seed, floats, require_memory, seed_from, thread_count
from .._labels import aligned
from .._names import listing
from .._native import core
from .._storage.files import FilePath
from .densities import LogDensity, SecondRound, levels_of
from .result import Combined, warn
from .shards import Shards, gather

if TYPE_CHECKING:
    from .._run.workers import Workers

METHODS = ("auto", "average", "consensus_diagonal", "consensus", "semiparametric")
_RANDOM = ("auto", "semiparametric")
_MOST_CORRELATED_COLUMNS = 2000  # Past it the core has a better message.
_TELLING_DRAWS = 32  # So many whole numbers in a row are no chance.


def combine(
    shards: Any,
    method: str = "auto",
    *,
    chains: int | None = None,
    log_density: Iterable[LogDensity] | ArrayLike | Iterable[ArrayLike] | str | None = None,
    log_prior: LogDensity | None = None,
    stan_model: FilePath | None = None,
    stan_data: Iterable[FilePath] | None = None,
    shuffle: bool = False,
    columns: Iterable[Hashable] | str | int | None = None,
    bandwidth: ArrayLike | None = None,
    anneal: bool = True,
    force: bool = False,
    rng: Seed = None,
    workers: Workers = None,
    progress: bool | None = None,
) -> Combined:
    """Combines draws from the posteriors of M shards of a data set into draws from their product.

    The product is the posterior of the whole data set if each shard used the prior raised to 1 / M.

    Args:
        shards: An array of shape (shards, draws, columns), or a list with an item for each shard: an array
            of shape (draws, columns), a table, a dict of arrays, ArviZ data, a `Run`, a fit of CmdStanPy or
            NumPyro, the path of a file of draws, or a list of the paths of its chains.
        method: "auto", "average", "consensus_diagonal", "consensus" or "semiparametric".
        chains: How many items in a row, such as files, are the chains of one shard.
        log_density: For "auto": each shard's log density, up to a constant. Given a function for each
            shard, from an array of shape (points, columns) to a value for each point, a second round
            verifies the result. Its values at the draws, or the name of their column, also help.
        log_prior: For "auto", if each shard used the whole prior: a function from an array of shape
            (points, columns) to the prior's log density at each point.
        stan_model: For "auto": the compiled CmdStan model that made the files, to run for the second round.
        stan_data: Each shard's data file for `stan_model`. By default it is the one that its draws name.
        shuffle: Whether the three linear methods pair the shards' draws at random, not in order.
        columns: The names or positions of the columns to combine. "beta" stands for all its elements.
            Put the model's parameters before any columns that are functions of them.
        bandwidth: For "semiparametric": the kernel's standard deviation, for all columns or for each.
            By default it follows Silverman's rule.
        anneal: For "semiparametric": whether the kernel narrows as the draws go on.
        force: Whether to return, with a warning, a result that cannot be trusted.
        rng: A seed or a Generator.
        workers: The most threads to use, or an executor on which to call the shards' functions. The draws do
            not depend on it.
        progress: Whether to show the second round's progress. By default it shows on a terminal or in a
            notebook, after a second.

    Raises:
        ValueError: For bad input, for shards that are too far apart, and under "auto" for a result that
            fails verification or is likely to be over one standard deviation out.

    Warns:
        CombineWarning: If the shards overlap poorly, or `log_density` cannot be used.
    """
    if not isinstance(method, str) or method not in METHODS:
        kind = ValueError if isinstance(method, str) else TypeError
        raise kind(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    for name, flag in (("shuffle", shuffle), ("anneal", anneal), ("force", force)):
        if flag is not True and flag is not False and not (np.isscalar(flag) and flag in (0, 1)):
            raise TypeError(f"{name} must be True or False, not {flag!r}")
    executor: Any = workers if hasattr(workers, "submit") and not isinstance(workers, type) else None
    threads = thread_count(None if executor is not None else workers)
    if log_prior is not None and not callable(log_prior):
        raise TypeError(f"log_prior must be a function of an array of points, not {type(log_prior).__name__}")
    functions, levels = _read_log_density(log_density)
    if stan_model is not None:
        from .stan_model import read_stan_model

        if log_density is not None or method != "auto":
            raise ValueError("stan_model is only for the method auto, and takes the place of log_density")
        given, functions = read_stan_model(stan_model, shards, stan_data, columns, chains)
        executor = threads if executor is None else executor
    elif stan_data is not None:
        raise ValueError("stan_data is only for stan_model")
    else:
        given = gather(shards, columns, log_density if isinstance(log_density, str) else None, chains)
    _require_memory(given, method)
    second_round = SecondRound(functions, given, executor, progress) if functions else None
    try:
        draws, overlap, worst_shard, messages, error, verified, derived = core.combine.combine(
            given.draws,
            method,
            levels or given.log_density,
            None if log_prior is None else partial(levels_of, log_prior, "log_prior"),
            bool(shuffle),
            [] if bandwidth is None else _bandwidths(bandwidth, given),
            bool(anneal),
            bool(force),
            # Seeding from the system takes longer than a small average.
            seed_from(rng) if shuffle or method in _RANDOM or rng is not None else 0,
            threads,
            given.sources,
            [] if given.names is None else [str(name) for name in given.names],
            second_round,
            given.parameters_first,
        )
    finally:
        if second_round is not None:
            second_round.close()
    for message in messages:
        warn(message)
    if method != "auto" and (counts := _whole_columns(given)):  # "auto" has a check of its own.
        warn(
            f"only whole numbers stand in {listing(counts)}, as in a count or a row number; "
            "choose the columns that are the model's parameters"
        )
    return Combined(
        draws, method, overlap, worst_shard, given.names, given.draws, verified, error, tuple(derived)
    )


def _whole_columns(given: Shards) -> list[Hashable]:
    """The named columns that vary, but only over whole numbers."""
    if not given.has_names or len(first := given.draws[0][:_TELLING_DRAWS]) < _TELLING_DRAWS:
        return []
    are_whole = (first == first.round()).all(axis=0) & (first != first[0]).any(axis=0)
    return list(itertools.compress(given.names or [], are_whole))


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


def _read_log_density(log_density: Any) -> tuple[list[LogDensity], list[Floats]]:
    """The shards' functions, or their values at the draws."""
    if log_density is None or isinstance(log_density, str):
        return [], []
    if not isinstance(log_density, Iterable) or getattr(log_density, "ndim", 1) == 0:
        raise TypeError(
            "log_density must be a function or an array for each shard, or a column's name, "
            f"not {type(log_density).__name__}"
        )
    each: Any = log_density
    if hasattr(each, "ndim") and getattr(each, "dtype", None) != np.object_:
        each = floats(each, "log_density")  # A DataFrame would give its labels.
    each = list(each)
    if any(map(callable, each)):
        if not all(map(callable, each)):
            raise TypeError("log_density must be a function for every shard, or for none")
        return each, []
    rows = [floats(row, "log_density") for row in each]
    if not rows or any(row.ndim not in (1, 2) for row in rows):
        raise ValueError("log_density must have a row of values for each shard, with a value for each draw")
    return [], [row.ravel() for row in rows]  # ArviZ keeps them as (chains, draws).


def _bandwidths(bandwidth: ArrayLike, given: Shards) -> list[float]:
    widths = floats(aligned(bandwidth, given.names, "the bandwidth", whose="the columns"), "the bandwidth")
    if widths.ndim > 1 or widths.size == 0:
        raise ValueError(
            f"the bandwidth must be a number, or one for each column, not of shape {widths.shape}"
        )
    if widths.size == 1 and len(given.draws):
        return [widths.item()] * int(given.draws[0].shape[1])
    return list(widths.ravel().tolist())
