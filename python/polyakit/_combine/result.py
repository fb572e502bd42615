"""What `combine` returns, and how it warns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import Floats
from .._native import core
from .._report.summary import summarize, to_arviz
from .._warn import warn_caller

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PLOTTED_COLUMNS = 6
_PLOTTED_SHARDS = 100


class CombineWarning(UserWarning):
    """Something about the shards that bears on how far to trust their combination."""


def warn(message: str) -> None:
    warn_caller(message, CombineWarning)


@dataclass(eq=False, repr=False)
class Combined:
    """Draws from the posterior of the whole data set.

    Attributes:
        draws: An array of shape (draws, columns).
        method: The method that was asked for.
        overlap: The least, over shards, of the share of a shard's draws that lie further from its mean
            than the median combined draw does. About 1 / shards is usual; near 0, the result is an
            extrapolation. NaN if a shard has fewer than 8 draws.
        worst_shard: The position of the shard with that least share.
        verified: Whether the shards' own densities confirmed the draws, in a second round.
    """

    draws: Floats
    method: str
    overlap: float
    worst_shard: int
    _names: list[Hashable] | None = None
    _shards: Floats | list[Floats] = field(default_factory=list)
    verified: bool = False
    _error: Floats | None = None
    _derived: tuple[int, ...] = ()

    @property
    def names(self) -> list[Hashable]:
        """The columns' names, or their positions if the shards gave none."""
        return list(self._names or range(self.draws.shape[1]))

    @property
    def derived(self) -> list[Hashable]:
        """The columns that are functions of the others, and were worked out from them."""
        names = self.names
        return [names[j] for j in self._derived]

    @property
    def error(self) -> Floats:
        """For each column, the likely error of its mean, in posterior standard deviations.

        For the methods other than "auto" it is worked out when first asked for. It is NaN if the shards have
        too many columns, or too few draws, for a covariance.
        """
        if self._error is None:
            try:
                self._error = core.combine.likely_error(self._shards, self.draws)
            except ValueError:
                self._error = np.full(self.draws.shape[1], np.nan)
        return self._error

    def __repr__(self) -> str:
        count, width = self.draws.shape
        return (
            f"Combined({count} draws of {width} columns from {len(self._shards)} shards, "
            f"method={self.method!r}, verified={self.verified}, overlap={self.overlap:.2g}, "
            f"worst_shard={self.worst_shard})"
        )

    def summary(self) -> pd.DataFrame:
        """A row a column: mean, sd, quantiles, mcse, ess, r_hat, and the likely error, bias included."""
        return summarize(self.draws[None], self.names).assign(error=self.error)

    def to_frame(self) -> pd.DataFrame:
        """The draws under their names."""
        import pandas as pd

        return pd.DataFrame(self.draws, columns=pd.Index(self.names))

    def to_arviz(self) -> Any:
        """ArviZ data of one chain, in which the elements of a variable are one array again."""
        return to_arviz(self.draws[None], self.names)

    def plot(self, columns: Iterable[Hashable] | None = None) -> Figure:
        """Each shard's marginal densities under the combined one, for `columns` or else for a few."""
        from .._report.plots import choose_columns, literal, new_figure, plot_density

        names = self.names
        few = columns is None and len(names) <= _PLOTTED_COLUMNS
        chosen = list(range(len(names))) if few else choose_columns(names, columns)
        across = 2 if len(chosen) == 4 else min(len(chosen), 3)
        down = -(-len(chosen) // across)
        figure = new_figure(max(3.0 * across, 5), 0.4 + 2.2 * down)
        shown = {*np.linspace(0, len(self._shards) - 1, _PLOTTED_SHARDS).round().astype(int).tolist()}
        for place, j in enumerate(chosen, start=1):
            axes = figure.add_subplot(down, across, place)
            for m in sorted(shown - {self.worst_shard}):
                plot_density(axes, self._shards[m][:, j], color="0.65", linewidth=0.8, label="shards")
            worst = f"shard {self.worst_shard}, the furthest"
            plot_density(axes, self._shards[self.worst_shard][:, j], color="C1", linewidth=1, label=worst)
            plot_density(axes, self.draws[:, j], fill=True, color="C0", linewidth=2, label="combined")
            axes.set_xlabel(literal(names[j]))
        lines = {str(line.get_label()): line for line in axes.lines}
        figure.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=3, frameon=False)
        return figure
