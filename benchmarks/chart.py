"""Draws docs/images/speed.png from the table of peers in docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"

if __name__ == "__main__":
    table = re.search(
        r"\| problem \| polyakit \| hitrun.*?\n\n", (DOCS / "performance.md").read_text(), re.S
    )[0]
    header, _, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()
    ]
    figure, axes = plt.subplots(figsize=(7, 4.6), layout="constrained")
    for column, marker in ((1, "o"), (2, "s"), (3, "^")):
        cells = [(row[column].replace(",", ""), place) for place, row in enumerate(rows)]
        axes.scatter(
            *zip(*[(int(rate), place) for rate, place in cells if rate.isdigit()], strict=True),
            marker=marker,
            label=header[column],
            zorder=2,
        )
    axes.set(xscale="log", xlabel="effective draws a second, on one core (no mark: no usable draws)")
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=90)
