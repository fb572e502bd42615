"""Polya urns."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Floats, Seed, floats, require_memory, seed_from, whole_number
from ._labels import aligned, common_labels, is_pandas, labels_in
from ._native import core

Size: TypeAlias = int | tuple[int, ...] | None


def polya_urn(
    values: ArrayLike, k: int, weights: ArrayLike | None = None, size: Size = None, rng: Seed = None
) -> NDArray[Any]:
    """The n `values`, and then `k` draws from a Polya urn in the order that they were made.

    Each draw picks a value with probability proportional to its weight, and adds 1 to that weight.
    `weights` are the first weights, by default 1 each; their sum sets how far the draws stray from them.
    `size` asks for independent urns: the result has shape `(*size, n + k)`, and the dtype of `values`.
    """
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        raise ValueError("values has masked entries")
    items = _vector(np.asarray(values), "values")
    if is_pandas(values) and is_pandas(weights):
        labels = common_labels(labels_in(values) + labels_in(weights))
        weights = aligned(weights, labels, "weights", whose="the values")
    first = np.ones(items.size) if weights is None else _weights(weights)
    if first.size != items.size:
        raise ValueError(f"weights has {first.size} entries, but values has {items.size}")
    shape = (*_shape(size), items.size + whole_number(k, "k", most=core.urn.most_draws))
    is_word = items.itemsize == 8 and not items.dtype.hasobject
    require_memory(shape, "the urns", itemsize=8 if is_word else 8 + items.itemsize)
    urns = np.empty(shape, np.int64)
    words = items.view(np.int64) if is_word else np.arange(items.size, dtype=np.int64)
    core.urn.draw(words, first, seed_from(rng), urns.reshape(-1, shape[-1]))
    return urns.view(items.dtype) if is_word else items.take(urns)


def polya_counts(weights: ArrayLike, k: int, size: Size = None, rng: Seed = None) -> NDArray[np.int64]:
    """How often each value is among `k` draws from a Polya urn with these first `weights`.

    The counts sum to `k`, and the time does not grow with it. The result has shape `(*size, n)`.
    """
    first = _weights(weights)
    k = whole_number(k, "k", most=core.urn.most_draws)
    shape = (*_shape(size), first.size)
    require_memory(shape, "the counts")
    counts = np.empty(shape, np.int64)
    core.urn.count(first, k, seed_from(rng), counts.reshape(-1, first.size))
    return counts


def _vector(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.ndim != 1:
        raise ValueError(f"{name} must be a one-dimensional array, not of shape {array.shape}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: an urn needs at least one value")
    return np.ascontiguousarray(array)


def _weights(weights: ArrayLike) -> Floats:
    return _vector(floats(weights, "weights"), "weights")


def _shape(size: Size) -> tuple[int, ...]:
    lengths = () if size is None else size if isinstance(size, tuple | list) else (size,)
    return tuple(whole_number(length, "size") for length in lengths)
