"""Pictures of draws. Import this module only when one is asked for: Matplotlib is slow to load."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._arguments import Floats

_DEFAULT_COLUMNS = 4
_MOST_COLUMNS = 40
_MOST_POINTS = 2000


def new_figure(width: float, height: float) -> Figure:
    """A figure that `plt.show()` and notebooks display. The sizes are in inches."""
    return plt.figure(figsize=(width, height), layout="constrained")


def literal(label: Hashable) -> str:
    """A user's label, safe from being typeset as a formula."""
    return str(label).replace("$", r"\$")


def density_curve(values: Floats) -> tuple[Floats, Floats]:
    """A Gaussian kernel estimate, reflected at the ends of the data so that no mass crosses a bound."""
    from scipy.ndimage import gaussian_filter1d

    low, lower, upper, high = np.quantile(values, [0, 0.25, 0.75, 1])
    heights, edges = np.histogram((values - low) / (high - low), bins=512, range=(0, 1), density=True)
    spread = min(np.std((values - low) / (high - low)), (upper - lower) / (high - low) / 1.34 or np.inf)
    bandwidth = 1.06 * spread * values.size**-0.2 * heights.size
    smooth = gaussian_filter1d(heights, max(bandwidth, 1.0), mode="reflect")
    return low + (high - low) * (edges[:-1] + edges[1:]) / 2, smooth / (high - low)


def plot_density(axes: Axes, values: Floats, *, fill: bool = False, **style: Any) -> None:
    """Draws the density of `values`, or a vertical line at a constant. `style` goes to the line."""
    values = values[np.isfinite(values)]
    axes.set_yticks([])
    axes.spines[["left", "top", "right"]].set_visible(False)
    if values.size == 0:
        return
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        axes.axvline(values[0], **style)
        return
    grid, heights = density_curve(values)
    (line,) = axes.plot(grid, heights, **style)
    line.sticky_edges.y[:] = [0]
    axes.update_datalim([(grid[0], 0)])
    if fill:
        axes.fill_between(grid, heights, color=line.get_color(), alpha=0.2, linewidth=0)


def choose_columns(names: Sequence[Hashable], columns: Iterable[Hashable] | None) -> list[int]:
    """The positions of `columns`, given by name or position; by default a few, evenly spread."""
    if columns is None:
        return np.linspace(0, len(names) - 1, min(len(names), _DEFAULT_COLUMNS)).round().astype(int).tolist()
    positions: dict[Hashable, int] = {j - shift: j for j in range(len(names)) for shift in (0, len(names))}
    positions |= {name: j for j, name in enumerate(names)}
    wanted = [columns] if isinstance(columns, str | int) else list(columns)
    if not 0 < len(wanted) <= _MOST_COLUMNS:
        raise ValueError(f"columns must name 1 to {_MOST_COLUMNS} columns, not {len(wanted)}")
    for column in wanted:
        if column not in positions:
            raise ValueError(
                f"columns has {column!r}, which is neither a name nor a position among the draws"
            )
    return [positions[column] for column in wanted]


def plot_draws(
    draws: Floats,
    names: Sequence[Hashable],
    *,
    columns: Iterable[Hashable] | None = None,
    simplex: bool = False,
) -> Figure:
    """Each chain's trace and density for a few quantities, and a triangle for three probabilities."""
    chains, length, width = draws.shape
    if draws.size == 0:
        raise ValueError("there are no draws to plot")
    chosen = choose_columns(names, columns)
    ratios = [3, 1.6, 3] if simplex and width == 3 else [3, 1.6]
    figure = new_figure(1.5 * sum(ratios), 0.6 + 1.3 * len(chosen))
    grid = figure.add_gridspec(len(chosen), len(ratios), width_ratios=ratios)
    shown = np.arange(0, length, -(-length // _MOST_POINTS))
    for row, j in enumerate(chosen):
        trace, density = figure.add_subplot(grid[row, 0]), figure.add_subplot(grid[row, 1])
        for chain in range(chains):
            trace.plot(shown, draws[chain, shown, j], color=f"C{chain}", linewidth=0.4, alpha=0.7)
            plot_density(density, draws[chain, :, j], color=f"C{chain}", linewidth=1)
        trace.set_ylabel(literal(names[j]))
        trace.margins(x=0)
        trace.spines[["top", "right"]].set_visible(False)
    trace.set_xlabel("draw")
    density.set_xlabel("value")
    if len(ratios) == 3:
        _plot_triangle(figure.add_subplot(grid[:, 2]), draws.reshape(-1, 3), names)
    return figure


def _plot_triangle(axes: Axes, points: Floats, names: Sequence[Hashable]) -> None:
    corners = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
    shown = points[:: -(-len(points) // (2 * _MOST_POINTS))] @ corners
    axes.fill(*corners.T, facecolor="0.97", edgecolor="0.3", linewidth=1)
    axes.scatter(shown[:, 0], shown[:, 1], s=4, color="C0", alpha=0.35, linewidths=0)
    for corner, name, offset in zip(corners, names, (-12, -12, 6), strict=True):
        axes.annotate(literal(name), corner, xytext=(0, offset), textcoords="offset points", ha="center")
    axes.set_aspect("equal")
    axes.set_axis_off()
