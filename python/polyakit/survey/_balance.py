"""What raking did: each fact before and after, and the spread of the weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._arguments import Floats
from ._calibration import Calibration
from ._cells import Cells
from ._columns import Rows
from ._facts import Fact

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_SHOWN = 50  # The facts that were furthest off.


@dataclass(frozen=True)
class Balance:
    table: pd.DataFrame
    gaps: Floats
    """For each fact, before and after: the distance from what was given, in standard deviations."""

    @classmethod
    def of(cls, calibration: Calibration, weights: Floats) -> Balance:
        facts, design_weights = calibration.facts, calibration.design.weights
        # Rows in a category that is known to be empty count before, though they are in no cell after.
        cells = calibration.cells if calibration.base is design_weights else Cells(facts, design_weights)
        shares = design_weights / design_weights.sum()
        totals, gram = (
            (cells.totals(shares), cells.totals(weights / weights.sum())),
            cells.features.native.gram(cells.masses(shares)),
        )
        rows, gaps = [], []
        for fact in facts:
            is_total = fact.statistic in ("count", "total")
            sizes = np.array([design_weights.sum(), weights.sum()]) if is_total else np.ones(2)
            per_head = np.array([cells.value(fact, each) for each in totals])
            before, after = (per_head * sizes).tolist()
            low, high = fact.given
            used = fact.low * fact.per if fact.is_exact else after
            rows.append(
                (
                    fact.statistic,
                    fact.variable.column,
                    fact.category,
                    low if low == high else fact.given,
                    used,
                    before,
                )
            )
            gaps.append(
                (per_head - np.clip(per_head, low / sizes[1], high / sizes[1])) / _sd(fact, cells, gram)
            )
        table = pd.DataFrame(rows, columns=["statistic", "column", "category", "given", "used", "before"])
        return cls(table, np.reshape(gaps, (len(facts), 2)))

    def plot(self, design_weights: Floats, weights: Floats) -> Figure:
        from .._report.plots import new_figure

        shown = np.sort(np.argsort(-np.abs(self.gaps[:, 0]), kind="stable")[:_MOST_SHOWN])
        figure = new_figure(9.5 if shown.size else 5, max(3.2, 1.3 + 0.21 * shown.size))
        panels = figure.subplots(1, 1 + bool(shown.size), squeeze=False)[0]
        if shown.size:
            self._plot_gaps(panels[0], shown)
        _plot_weights(
            panels[-1], {"before": design_weights, "after": weights} if shown.size else {"design": weights}
        )
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(
                frameon=False, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, fontsize="small"
            )
        return figure

    def _plot_gaps(self, axes: Axes, shown: Rows) -> None:
        from .._report.plots import literal

        places, (before, after) = np.arange(shown.size), self.gaps[shown].T
        axes.axvline(0, color="0.3", linewidth=0.8)
        axes.hlines(places, before, after, color="0.8", zorder=1)
        axes.plot(before, places, "o", color="C1", fillstyle="none", label="before")
        axes.plot(after, places, "o", color="C0", markersize=4, label="after")
        labels = [
            f"{_text(row.statistic)} of {_text(row.column)}"
            if row.statistic in ("mean", "total")
            else f"{_text(row.column)}: {_text(row.category)}"
            for row in self.table.iloc[shown].itertuples()
        ]
        axes.set_yticks(places, [literal(label[:50]) for label in labels], fontsize="small")
        axes.set_ylim(shown.size - 0.5, -0.5)
        axes.set_xlabel("sample less population, in standard deviations")


def _text(key: object) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _sd(fact: Fact, cells: Cells, gram: Floats) -> float:
    above, below = cells.numerator(fact), cells.denominator(fact)
    square, total, count = above @ gram @ above, above @ gram @ below, below @ gram @ below
    return float(np.sqrt(max(float(square / count - (total / count) ** 2), 0)) or 1) * fact.variable.scale


def _plot_weights(axes: Axes, sets: dict[str, Floats]) -> None:
    relative = {name: weights[weights > 0] / weights[weights > 0].mean() for name, weights in sets.items()}
    every = np.concatenate([*relative.values()])
    edges = np.geomspace(every.min() / 1.2, every.max() * 1.2, 41).tolist()
    for name, weights in relative.items():
        label = f"{name}: worth {weights.size / np.mean(weights**2):,.0f} equal weights"
        if name != "before":
            axes.hist(weights, edges, label=label, color="C0", alpha=0.6)
        elif np.ptp(weights):
            axes.hist(weights, edges, label=label, color="C1", histtype="step")
        else:  # One tall bar would flatten the others.
            axes.axvline(1, label=label, color="C1")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}")
    axes.set(xlabel="weight over the mean weight", ylabel="rows")
