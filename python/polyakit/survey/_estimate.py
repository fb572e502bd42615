"""Estimates of population quantities, singly and by group."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd

from .._arguments import Floats
from .._names import listing
from .._report.summary import monte_carlo_errors
from ._facts import read_level
from ._small_sample import Correction
from ._spread import Spread, length

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OPERATIONS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


class Trials(NamedTuple):
    """A share's sample as a binomial one, for Korn and Graubard's (1998) interval."""

    effective: float
    rows: int
    df: float
    """The units less the strata."""
    size: float = 1.0
    """What the share is multiplied by, where the estimate is a count."""

    def interval(self, value: float, tail: float) -> Floats:
        """Clopper and Pearson's, at an effective size that is cut for the design's degrees of freedom."""
        from scipy.special import betaincinv, stdtrit

        cut = min(stdtrit(self.rows - 1, tail) / stdtrit(self.df, tail), 1) ** 2
        cases, others = self.effective * cut * np.array([value, self.size - value]) / self.size
        low = betaincinv(cases, others + 1, tail) if cases > 0 else 0
        return self.size * np.array([low, betaincinv(cases + 1, others, 1 - tail) if others > 0 else 1])


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A population quantity: its `value`, standard error `se`, and `draws`.

    `+`, `-`, `*` and `/`, with a number or another estimate from the same posterior, give an Estimate.
    Where the sample cannot show a variance, as in a domain of one unit, `se` and the interval are NaN.
    """

    name: str
    value: float
    se: float
    draws: Floats
    df: float
    """The degrees of freedom of the interval."""
    deff: float = np.nan
    """For means, shares, totals and ratios: the variance over a simple random sample's of as many rows."""
    _widening: float = 1.0
    """The root of the small-sample factor: above 1 where facts were fitted to few units."""
    _centre: float | None = None
    _limits: tuple[float, float] = (-np.inf, np.inf)
    _trials: Trials | None = None
    """Only for a share near 0 or 1."""
    _raw: Floats | None = None
    """The statistic in each draw of the weights."""
    _spread: Spread = field(default_factory=Spread)

    __array_ufunc__ = None  # So that a NumPy number on the left leaves the arithmetic to us.

    @property
    def mcse(self) -> float:
        """The Monte Carlo error of the mean of the draws, which more draws would shrink."""
        return float(monte_carlo_errors(self.draws.reshape(self._spread.chains, -1, 1))[0])

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """An equal-tailed interval, widened for the degrees of freedom as a t interval is."""
        from scipy.special import ndtri, stdtrit

        tail = (1 - read_level(level, "level")) / 2
        if np.isnan(self.se):
            return np.nan, np.nan
        student = stdtrit(self.df, tail) if self.df < np.inf else ndtri(tail)
        if self._trials:
            ends = self._trials.interval(self.value, tail)
        elif self._centre is None:
            ends = self.value + np.array([1, -1]) * student * self.se
        else:  # This rule leaves `tail` outside on average, where the usual one leaves more.
            reach = np.quantile(self.draws, [tail, 1 - tail], method="weibull") - self._centre
            ends = self.value + self._widening * student / ndtri(tail) * reach
        low, high = np.clip(ends, *self._limits).tolist()
        return low, high

    def __add__(self, other: Estimate | float) -> Estimate:
        return _combine(self, "+", other)

    def __radd__(self, other: float) -> Estimate:
        return _combine(other, "+", self)

    def __sub__(self, other: Estimate | float) -> Estimate:
        return _combine(self, "-", other)

    def __rsub__(self, other: float) -> Estimate:
        return _combine(other, "-", self)

    def __mul__(self, other: Estimate | float) -> Estimate:
        return _combine(self, "*", other)

    def __rmul__(self, other: float) -> Estimate:
        return _combine(other, "*", self)

    def __truediv__(self, other: Estimate | float) -> Estimate:
        return _combine(self, "/", other)

    def __rtruediv__(self, other: float) -> Estimate:
        return _combine(other, "/", self)

    def __neg__(self) -> Estimate:
        return _combine(-1, "*", self)

    def plot(self, level: float = 0.95, *, axes: Axes | None = None, label: str | None = None) -> Figure:
        """The density of the draws, with the value and interval under it. Pass `axes` to overlay several."""
        from .._report.plots import literal, new_figure, plot_density

        axes = axes or new_figure(6, 3).add_subplot()
        colour = f"C{len(axes.containers)}"
        plot_density(axes, self.draws, fill=True, color=colour, label=label and literal(label))
        low, high = self.interval(level)
        axes.errorbar(
            self.value,
            0.04 * (1 + len(axes.containers)),
            xerr=np.abs([[self.value - low], [high - self.value]]),
            marker="o",
            color=colour,
            transform=axes.get_xaxis_transform(),
        )
        axes.set_xlabel(f"{literal(self.name)}, with its {100 * level:g}% interval")
        if label:
            axes.legend(frameon=False)
        return axes.get_figure(root=True)  # type: ignore[return-value]

    def __repr__(self) -> str:
        low, high = self.interval()
        return f"<{self.name}: {self.value:.6g}, se {self.se:.3g}, 95% interval {low:.6g} to {high:.6g}>"


def summarize(name: str, value: float, raw: Floats, spread: Spread, correction: Correction) -> Estimate:
    draws, sd, centre, most_df = spread.summarize(value, raw)
    widening, df = math.sqrt(correction.factor), min(correction.df, most_df)
    return Estimate(
        name,
        value,
        float(widening * sd),
        draws,
        df,
        _widening=widening,
        _centre=centre,
        _raw=raw,
        _spread=spread,
    )


def _combine(left: Estimate | float, symbol: str, right: Estimate | float) -> Estimate:
    """Works draw by draw, and so counts the covariance."""
    operation, sides = _OPERATIONS[symbol], (left, right)
    if not all(isinstance(side, Estimate | Real) for side in sides):
        return cast(Estimate, NotImplemented)
    estimates = [side for side in sides if isinstance(side, Estimate)]
    first = estimates[0]
    if first._spread.origin != estimates[-1]._spread.origin:
        raise ValueError(
            "estimates from different posteriors cannot be combined, since their covariance is unknown; "
            "put the samples in one table, as strata, and estimate with by"
        )
    values = [side.value if isinstance(side, Estimate) else float(side) for side in sides]
    raws: list[Any] = [side._raw if isinstance(side, Estimate) else side for side in sides]
    name = f" {symbol} ".join(
        f"({side.name})" if isinstance(side, Estimate) else f"{side:g}" for side in sides
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        # Each side's correction counts as much as the variance that the side brings.
        alone = operation(raws[0], values[1]), operation(values[0], raws[1])
        sds = np.array([length(np.nan_to_num(each - operation(*values))) for each in alone if np.ndim(each)])
        parts = (sds / length(sds)) ** 2 if sds.any() else np.full(sds.size, 1 / sds.size)
        factor = float(parts @ [each._widening**2 for each in estimates])
        df = 1 / (parts / [each.df for each in estimates]).sum()
        result = summarize(
            name, float(operation(*values)), operation(*raws), first._spread, Correction(factor, float(df))
        )
    if any(np.isnan(each.se) for each in estimates):
        return replace(result, se=np.nan)
    if len(estimates) == 2 or (symbol == "/" and first is right):
        return result
    # With a number the operation is linear, and so can be done to the ends of the interval.
    number = values[1] if first is left else values[0]
    slope = (
        float(operation(1, number)) if symbol in "*/" else -1.0 if symbol == "-" and first is right else 1.0
    )
    fields: dict[str, Any] = vars(result) | {"se": abs(slope) * first.se, "deff": first.deff}
    return _Rescaled(**fields, _original=first, _slope=slope)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Rescaled(Estimate):
    """An estimate in other units, as a share in percent. It keeps its kind of interval."""

    _original: Estimate
    _slope: float

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        ends = (
            self.value + self._slope * (end - self._original.value) for end in self._original.interval(level)
        )
        low, high = sorted(map(float, ends))
        return low, high


class Estimates(Mapping[Any, Estimate]):
    """An Estimate for each domain, column, category, level or term; for several, the key is a tuple."""

    def __init__(self, name: str, estimates: dict[tuple[Any, ...], Estimate], key_names: list[Any]) -> None:
        self.name, self._key_names = name, key_names
        self._estimates = {key if len(key) > 1 else key[0]: each for key, each in estimates.items()}

    def __getitem__(self, key: Any) -> Estimate:
        if key not in self._estimates:
            raise KeyError(f"{key!r} is not among {listing(self)}")
        return self._estimates[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each, with its value, standard error and interval."""
        rows = [(each.value, each.se, *each.interval(level)) for each in self.values()]
        index = pd.Index(list(self), tupleize_cols=len(self._key_names) > 1).set_names(self._key_names)
        return pd.DataFrame(rows, index=index, columns=["value", "se", "low", "high"])

    @property
    def value(self) -> pd.Series[float]:
        return self.to_frame()["value"]

    @property
    def se(self) -> pd.Series[float]:
        return self.to_frame()["se"]

    @property
    def deff(self) -> pd.Series[float]:
        return pd.Series([each.deff for each in self.values()], self.to_frame().index, name="deff")

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        return self.to_frame(level)[["low", "high"]]

    def plot(self, level: float = 0.95, *, axes: Axes | None = None) -> Figure:
        """Each value and its interval, on a line of its own."""
        from .._report.plots import literal, new_figure

        table, places = self.to_frame(level), np.arange(len(self))
        axes = axes or new_figure(6, min(1 + 0.35 * len(self), 30)).add_subplot()
        axes.hlines(places, table["low"], table["high"])
        axes.plot(table["value"], places, "o")
        labels = [", ".join(map(str, key)) if isinstance(key, tuple) else key for key in self]
        axes.set_yticks(places, [literal(label) for label in labels])
        axes.set_ylim(len(self) - 0.5, -0.5)
        axes.set_xlabel(f"{literal(self.name)}, with {100 * level:g}% intervals")
        axes.spines[["top", "right"]].set_visible(False)
        return axes.get_figure(root=True)  # type: ignore[return-value]

    def __repr__(self) -> str:
        return f"{self.name}, with 95% intervals\n{self.to_frame()}"
