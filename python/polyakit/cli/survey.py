"""Estimates population quantities from a sample, its design, and what is known of the population.

A known VALUE is a number, or a range LOW:HIGH of which either end may be left out.
Options for facts and for estimates may be repeated.

  polyakit survey schools.csv --weights pw --strata stype --population fpc \\
      --known-mean api99=631.9 --mean api00
  polyakit survey poll.csv --known-share party:Democrat=0.52 --known-mean age=45:49 \\
      --proportion vote --quantile age 0.5 --by education
"""

from __future__ import annotations

import argparse
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import check_outputs, whole_file, write_csv
from .._names import matches
from ._output import add_common_options, check_files, json_text, print_table, save_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Request(argparse.Action):
    """Keeps the estimates in the order that they were asked for."""

    def __call__(self, _: Any, options: argparse.Namespace, values: Any, __: Any = None) -> None:
        options.requests = [*options.requests, (self.const, values)]


def _value(text: str) -> Any:
    try:
        low, colon, high = text.partition(":")
        return tuple(float(end) if end.strip() else None for end in (low, high)) if colon else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number like 0.5 or a range like 0.4:0.6"
        ) from None


def _fact(text: str) -> tuple[str, Any]:
    subject, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} lacks =VALUE")
    return subject, _value(value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="the sample: a CSV or Parquet file")
    design = parser.add_argument_group("design").add_argument
    design("--weights", metavar="COLUMN", help="the design weights")
    design("--strata", metavar="COLUMN")
    design("--clusters", metavar="COLUMN", help="the first-stage units")
    design("--population", metavar="COLUMN|N", help="the first-stage units in the population, by stratum")
    design(
        "--lonely",
        choices=("error", "certainty", "collapse"),
        default="error",
        help="what to do with a stratum of one unit (default: error)",
    )

    facts = parser.add_argument_group("known facts").add_argument
    for statistic, subject in [
        ("mean", "COLUMN"),
        ("total", "COLUMN[:CATEGORY]"),
        ("share", "COLUMN:CATEGORY"),
        ("quantile", "COLUMN:LEVEL"),
    ]:
        facts(f"--known-{statistic}", type=_fact, action="append", default=[], metavar=f"{subject}=VALUE")
    facts("--weight-bounds", type=_value, metavar="LOW:HIGH", help="as multiples of the design weights")

    estimates = parser.add_argument_group("estimates").add_argument
    parser.set_defaults(requests=[])
    for statistic, *arguments in [
        ("mean", "COLUMN"),
        ("total", "COLUMN"),
        ("proportion", "COLUMN"),
        ("quantile", "COLUMN", "LEVEL"),
        ("ratio", "NUMERATOR", "DENOMINATOR"),
    ]:
        shape: dict[str, Any] = {"nargs": len(arguments), "metavar": tuple(arguments)}
        estimates(f"--{statistic}", action=_Request, const=statistic, **shape)
    estimates(
        "--by", action="append", default=[], metavar="COLUMN", help="estimate in each of its categories"
    )
    estimates("--missing", choices=("error", "drop"), default="error", help="default: error")
    estimates("--level", type=float, default=0.95, help="of the intervals (default: 0.95)")
    estimates("--draws", type=int, default=2000, metavar="N", help="simulated populations (default: 2000)")
    estimates(
        "--concentration", type=float, metavar="A", help="1 gives the plain constrained Polya posterior"
    )
    estimates(
        "--out-weights", type=Path, metavar="FILE", help="save a CSV of the table and its final weights"
    )
    add_common_options(parser, out="save the estimates: .csv or .json")


def run(options: argparse.Namespace) -> None:
    import pandas as pd

    from .._tables import read_table
    from ..survey import posterior

    check_files(options, [options.table], out=(".csv", ".json"))
    check_outputs([options.out, options.plot, options.out_weights], [options.table])
    if not options.requests and (options.out or options.plot or not options.out_weights):
        raise ValueError("ask for an estimate: --mean, --total, --proportion, --quantile or --ratio")
    frame = read_table(options.table)
    columns: list[Hashable] = list(frame.columns)
    post = posterior(
        frame,
        options.weights,
        options.strata,
        options.clusters,
        _population(options.population, columns),
        known_means=_known(options.known_mean, columns),
        known_totals=_known(options.known_total, columns),
        known_shares=_known(options.known_share, columns, "--known-share COLUMN:CATEGORY=VALUE"),
        known_quantiles=_known(options.known_quantile, columns, "--known-quantile COLUMN:LEVEL=VALUE"),
        weight_bounds=options.weight_bounds,
        lonely=options.lonely,
        concentration=options.concentration,
        draws=options.draws,
        rng=options.seed,
        workers=options.workers,
    )
    results = [
        getattr(post, statistic)(*arguments, by=options.by, missing=options.missing)
        for statistic, arguments in options.requests
    ]
    rows = [
        row
        for (statistic, arguments), result in zip(options.requests, results, strict=True)
        for row in _rows(statistic, arguments, result, options)
    ]
    order = ["statistic", "column", "category", "q", "domain", "value", "se", "low", "high"]
    table = pd.DataFrame(rows, columns=[key for key in order if any(key in row for row in rows)])

    if options.out and options.out.suffix.lower() == ".json":
        with whole_file(options.out) as file:
            file.write(f"{json_text(table)}\n".encode())
    elif options.out:
        write_csv(table, options.out)
    if options.out_weights:
        write_csv(pd.concat([frame, post.weights.rename("posterior_weight")], axis=1), options.out_weights)
    if options.plot:
        save_plot(_plot(results, options.level), options.plot)
    if rows:
        print_table(table, options)


def _population(text: str | None, columns: list[Hashable]) -> str | float | None:
    try:
        return text if text is None or matches(text, columns) else float(text)
    except ValueError:
        return text


def _known(facts: list[tuple[str, Any]], columns: list[Hashable], form: str = "") -> dict[str, Any]:
    """The mapping that `posterior` takes. Where a `form` is given, each fact must name a part of a column."""
    known: dict[str, Any] = {}
    for subject, value in facts:
        # A column's own name may hold a colon.
        cuts = [j for j, letter in enumerate(f"{subject}:") if letter == ":"]
        cut = next((j for j in cuts if matches(subject[:j], columns)), cuts[0])
        column, part = subject[:cut], subject[cut + 1 :]
        if form and not part:
            raise ValueError(f"{subject!r} does not fit {form}")
        parts = known.setdefault(column, {})
        if part in parts or "" in parts or (parts and not part):
            raise ValueError(f"{subject!r} is given twice")
        parts[part] = value
    return {column: parts.get("", parts) for column, parts in known.items()}


def _rows(statistic: str, arguments: list[str], result: Any, options: argparse.Namespace) -> Iterator[Any]:
    described: dict[str, Any] = {"statistic": statistic, "column": "/".join(arguments)}
    if statistic == "quantile":
        described |= {"column": arguments[0], "q": float(arguments[1])}
    for key, estimate in result.items() if hasattr(result, "items") else [((), result)]:
        labels = key if isinstance(key, tuple) else (key,)
        domain, category = labels[: len(options.by)], labels[len(options.by) :]
        low, high = estimate.interval(options.level)
        row = described | {"value": estimate.value, "se": estimate.se, "low": low, "high": high}
        row |= {"domain": ", ".join(map(str, domain))} if domain else {}
        yield row | ({"category": category[0]} if category else {})


def _plot(results: list[Any], level: float) -> Figure:
    from .._plots import new_figure

    heights = [min(1 + 0.3 * len(result), 20) if hasattr(result, "items") else 2.2 for result in results]
    figure = new_figure(6.5, sum(heights))
    for axes, result in zip(
        figure.subplots(len(results), squeeze=False, height_ratios=heights), results, strict=True
    ):
        result.plot(level, axes=axes[0])
    return figure
