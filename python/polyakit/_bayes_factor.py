"""The evidence for linear constraints on the probabilities of a multinomial."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import Seed, finite_floats
from ._dirichlet import ConstrainedDirichlet
from ._labels import aligned, common_labels, is_pandas, labels_in
from ._mass import LogMass, estimate_mass
from ._run.workers import Workers


def log_bayes_factor(
    counts: ArrayLike,
    prior: ArrayLike = 1,
    *,
    se: float = 0.01,
    rng: Seed = None,
    workers: Workers = None,
    **constraints: Any,
) -> LogMass:
    """The log Bayes factor of the constrained model against the unconstrained one.

    The constrained model's prior is the Dirichlet, conditioned on the constraints. So the result is the
    posterior's `log_mass` less the prior's.

    Parameters
    ----------
    counts : array_like of shape (n,)
        The index of a Series names the variables, and other labelled arguments are matched to it.
    prior : float or array_like of shape (n,)
        The Dirichlet's alphas. A cell with no count may have 0, which leaves it out of both models.
    se, rng, workers
        As for `ConstrainedDirichlet.log_mass`.
    **constraints
        The keywords of `ConstrainedDirichlet`, such as `A_ub`, `b_ub` and `groups`.

    Raises
    ------
    ValueError
        If the constrained prior has infinite mass, or inequalities imply an equality.
    MixingError
        If no honest standard error can be had.
    """
    posterior_alpha, prior_alpha = _read_alphas(counts, prior)
    posterior = ConstrainedDirichlet(posterior_alpha, **constraints)
    try:
        before = ConstrainedDirichlet(prior_alpha, **constraints)
    except ValueError as error:
        raise ValueError(f"this prior gives no Bayes factor: {error}") from None
    return estimate_mass(posterior, before, se, rng, workers)


def _read_alphas(counts: Any, prior: Any) -> tuple[Any, Any]:
    """The posterior's and the prior's, with the labels of the arguments."""
    labels = common_labels(labels_in(counts) + labels_in(prior))
    seen = finite_floats(aligned(counts, labels, "counts"), "counts")
    alpha = finite_floats(aligned(prior, labels, "prior"), "prior")
    if seen.ndim != 1:
        raise ValueError(f"counts must have one dimension, but its shape is {seen.shape}; flatten a table")
    if alpha.shape not in ((), seen.shape):
        raise ValueError(f"prior must be one number or have shape {seen.shape}, not {alpha.shape}")
    alpha = np.broadcast_to(alpha, seen.shape)
    for name, values in (("counts", seen), ("prior", alpha)):
        if (values < 0).any():
            raise ValueError(f"{name} must not be negative, but has {values.min():g}")
    if (improper := np.flatnonzero((alpha == 0) & (seen > 0))).size:
        raise ValueError(f"a prior of 0 for a cell with counts, as cell {improper[0]} is, has infinite mass")
    if not (is_pandas(counts) or is_pandas(prior)):
        return seen + alpha, alpha
    import pandas as pd

    index = None if labels is None else list(labels)
    return pd.Series(seen + alpha, index=index), pd.Series(alpha, index=index)
