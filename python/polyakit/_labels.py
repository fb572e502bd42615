"""Matches labelled arguments by name. pandas is loaded only if the user passes a table."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._names import listing

Labels: TypeAlias = Sequence[Hashable] | None


def as_pandas(value: Any) -> Any:
    """A table of polars, Arrow or the like as a DataFrame. Anything else is returned as it is."""
    kind = type(value)
    if kind.__module__.startswith("pandas") or not (
        hasattr(kind, "columns") or hasattr(kind, "__arrow_c_stream__")
    ):
        return value
    import narwhals as nw

    table = nw.from_native(value, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    elif table is value and hasattr(kind, "__arrow_c_stream__") and hasattr(kind, "schema"):
        table = nw.from_arrow(value, backend="pyarrow")
    return table.to_pandas() if isinstance(table, nw.DataFrame) else value


def is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def _axis(value: Any, axis: int) -> list[Hashable] | None:
    return value.axes[axis].tolist() if is_pandas(value) else None


def _is_default(labels: Sequence[Hashable]) -> bool:
    """pandas numbers an axis that was given no labels."""
    return all(type(label) is int and label == j for j, label in enumerate(labels))


def labels_in(value: Any, axis: int = -1) -> list[list[Hashable]]:
    """The labels on an axis of a Series or DataFrame, or along each Series in a list of rows."""
    items = value if axis == -1 and _is_rows(value) else [value]
    return [labels for item in items if (labels := _axis(item, axis)) is not None]


def _is_rows(value: Any) -> bool:
    """Whether it is a list whose items may be Series. A long list of numbers is not searched."""
    return isinstance(value, list | tuple) and len(value) > 0 and hasattr(value[0], "__len__")


def common_labels(found: Iterable[list[Hashable]]) -> Labels:
    """The first labels, which give the order; pandas' own numbers count only if others rearrange them."""
    found = list(found)
    named = next((labels for labels in found if not _is_default(labels)), None)
    return found[0] if named is not None and set(found[0]) == set(named) else named


def aligned(value: Any, labels: Labels, name: str, axis: int = -1, whose: str = "the variables") -> Any:
    """`value` with one axis in the order of `labels`. What has no labels of its own is taken by position."""
    value = as_pandas(value)
    if labels is None:
        return value
    if axis == -1 and _is_rows(value):
        return [aligned(row, labels, name, whose=whose) if is_pandas(row) else row for row in value]
    own = _axis(value, axis)
    if not own or own == list(labels):
        return value
    keys, wanted = own, list(labels)
    if set(keys) != set(wanted):  # A saved run holds a label such as a date as text.
        keys, wanted = from_json(to_json(own)), from_json(to_json(labels))
    places, needed = {key: j for j, key in enumerate(keys)}, set(wanted)
    if places.keys() != needed:
        if _is_default(own) or _is_default(labels):
            return value
        lacks, adds = [key for key in wanted if key not in places], [key for key in keys if key not in needed]
        faults = [f"{verb} {listing(some)}" for verb, some in (("lacks", lacks), ("adds", adds)) if some]
        raise ValueError(
            f"the labels of {name} differ from those of {whose}: it {' and '.join(faults)}; "
            "to go by position, pass an array"
        )
    if repeated := [key for each in (keys, wanted) for key, count in Counter(each).items() if count > 1]:
        raise ValueError(f"{name} cannot be matched by name, since the label {listing(repeated[:1])} repeats")
    return value.take([places[key] for key in wanted], axis=axis % value.ndim)


def to_json(labels: Labels) -> str:
    """A label that JSON lacks, such as a date, becomes a string."""

    def plain(label: Any) -> Any:
        return label.item() if isinstance(label, np.integer | np.bool_) else str(label)

    return json.dumps(None if labels is None else list(labels), default=plain)


def from_json(text: str) -> Any:
    def hashable(label: Any) -> Any:
        if isinstance(label, dict):
            raise ValueError("its labels are malformed")
        return tuple(map(hashable, label)) if isinstance(label, list) else label

    labels = json.loads(text)
    return list(map(hashable, labels)) if isinstance(labels, list) else labels
