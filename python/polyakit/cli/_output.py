"""The options and outputs that every subcommand has."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._storage.files import check_outputs, whole_file

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def add_running_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds --seed, --workers and --json."""
    group = parser.add_argument_group("running and output")
    group.add_argument("--seed", type=_seed, metavar="N", help="makes the result repeatable")
    group.add_argument("--workers", type=int, metavar="N", help="threads (default: every core)")
    group.add_argument("--json", action="store_true", help="print JSON in place of the table")
    return group


def add_common_options(parser: argparse.ArgumentParser, *, out: str) -> None:
    """Adds those, and --out and --plot. `out` is the help for --out."""
    group = add_running_options(parser)
    group.add_argument("--out", type=Path, metavar="FILE", help=out)
    group.add_argument("--plot", type=Path, metavar="FILE", help=f"save a picture: {', '.join(PICTURES)}")


def check_files(options: argparse.Namespace, inputs: Iterable[Path], *, out: tuple[str, ...]) -> None:
    """Checks --out, which must end in one of `out`, and --plot before the work starts."""
    check_outputs([options.out, options.plot], inputs)
    check_ending("--out", options.out, out)
    check_ending("--plot", options.plot, PICTURES)


def check_ending(flag: str, path: Path | None, endings: tuple[str, ...]) -> None:
    if path and path.suffix.lower() not in endings:
        raise ValueError(f"{flag} must end in {' or '.join(endings)}, not {path.name!r}")


def save_plot(figure: Figure, path: Path) -> None:
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def json_text(table: pd.DataFrame) -> str:
    """A list with an object for each row. JSON has no NaN or infinity, so they become null."""

    def plain(cell: Any) -> Any:
        return None if isinstance(cell, float) and not math.isfinite(cell) else cell

    rows = [{key: plain(cell) for key, cell in row.items()} for row in table.to_dict("records")]
    return json.dumps(rows, indent=2, default=str)


def print_table(table: pd.DataFrame, options: argparse.Namespace) -> None:
    """Prints the columns, not the index, for reading or with --json for programs."""
    if options.json:
        print(json_text(table))
    else:
        print(table.to_string(index=False, na_rep="", float_format=_readable))


def _readable(number: float) -> str:
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.5g}"
