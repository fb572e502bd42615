"""Estimates of population quantities, singly and by group."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._arguments import Floats
from .._draws import monte_carlo_errors
from .._names import listing
from ._facts import read_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A population quantity: its `value`, standard error `se`, and `draws`.

    Where the sample cannot show a variance, as in a domain of one unit, `se` and the interval are NaN.
    """

    name: str
    value: float
    se: float
    draws: Floats
    df: float
    """The degrees of freedom of the interval."""
    _widening: float = 1.0
    """`se` over the standard deviation of the draws: above 1 where facts were fitted to few units."""
    _chains: int = 1
    _limits: tuple[float, float] = (-np.inf, np.inf)

    @property
    def mcse(self) -> float:
        """The Monte Carlo error of the mean of the draws, which more draws would shrink."""
        return float(monte_carlo_errors(self.draws.reshape(self._chains, -1, 1))[0])

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """An equal-tailed interval, widened for the degrees of freedom as a t interval is."""
        from scipy.special import ndtri, stdtrit

        tail = (1 - read_level(level, "level")) / 2
        if np.isnan(self.se):
            return np.nan, np.nan
        if self._limits == (0, 1) and self.se == 0 and self.value in (0, 1):
            # A share that the sample never saw is not known to be 0. This is Clopper and Pearson's bound.
            unseen = 1 - tail ** (1 / (self.df + 1))
            return (0.0, unseen) if self.value == 0 else (1 - unseen, 1.0)
        widening = self._widening * (stdtrit(self.df, tail) / ndtri(tail) if self.df < np.inf else 1)
        ends = self.value + widening * self._reach(tail)
        low, high = np.clip(ends, *self._limits).tolist()
        return low, high

    def _reach(self, tail: float) -> Floats:
        """The distances from the value to the ends of the interval, before it is widened."""
        # This rule leaves `tail` outside on average, where the usual one leaves more.
        return np.quantile(self.draws, [tail, 1 - tail], method="weibull") - self.value

    def plot(self, level: float = 0.95, *, axes: Axes | None = None, label: str | None = None) -> Figure:
        """The density of the draws, with the value and interval under it. Pass `axes` to overlay several."""
        from .._plots import literal, new_figure, plot_density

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


class Estimates(Mapping[Any, Estimate]):
    """An Estimate for each domain, category or level; for several of these, the key is a tuple."""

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

    def interval(self, level: float = 0.95) -> pd.DataFrame:
        return self.to_frame(level)[["low", "high"]]

    def plot(self, level: float = 0.95, *, axes: Axes | None = None) -> Figure:
        """Each value and its interval, on a line of its own."""
        from .._plots import literal, new_figure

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
