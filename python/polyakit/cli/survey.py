"""Estimates population quantities from a sample, its design, and what is known of the population.

A known VALUE is a number, or a range LOW:HIGH of which either end may be left out.
Options for facts and for estimates may be repeated.

  polyakit survey schools.csv --weights pw --strata stype --population fpc \\
      --known-mean api99=631.9 --mean api00
  polyakit survey poll.csv --known-share party:Democrat=0.52 --known-mean age=45:49 \\
      --proportion vote --quantile age 0.5 --by education
  polyakit survey health.csv --weights w --facts census.csv --missing drop \\
      --regress "ill ~ age + sex" --family binomial
"""

from __future__ import annotations

import argparse
import operator
import re
from collections.abc import Hashable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._names import matches, plain_name, suggestion
from .._storage.files import check_outputs, whole_file, write_csv
from ._input import add_table_options, table_file
from ._known import FORMS, known_facts, read_option, read_value, split_subject
from ._output import (
    PICTURES,
    add_common_options,
    check_ending,
    check_files,
    json_text,
    print_table,
    save_plot,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Result(NamedTuple):
    described: dict[str, Any]
    estimates: Any


class _Request(argparse.Action):
    """Keeps the estimates in the order that they were asked for."""

    def __call__(self, _: Any, options: argparse.Namespace, values: Any, __: Any = None) -> None:
        options.requests = [*options.requests, (self.const, values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="the sample: CSV, Excel, Parquet, Stata, SPSS or SAS; - is standard input",
    )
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
    design(
        "--replicates",
        action="append",
        default=[],
        metavar="COLUMNS",
        help="replicate weights: a,b,c or 'PWGTP*'",
    )
    design(
        "--replicate-scale",
        type=_scale,
        metavar="SCALE",
        help="acs, jackknife, brr, bootstrap, a number, or a,b,c",
    )

    facts = parser.add_argument_group("known facts").add_argument
    facts(
        "--facts",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a table with the columns statistic, column, category and value",
    )
    for statistic, subject in FORMS.items():
        facts(
            f"--known-{statistic}", type=read_option, action="append", default=[], metavar=f"{subject}=VALUE"
        )
    facts("--weight-bounds", type=read_value, metavar="LOW:HIGH", help="as multiples of the design weights")

    estimates = parser.add_argument_group("estimates").add_argument
    parser.set_defaults(requests=[])
    for statistic, *arguments in [
        ("mean", "COLUMN"),
        ("total", "COLUMN[:CATEGORY]"),
        ("proportion", "COLUMN[:CATEGORY]"),
        ("quantile", "COLUMN", "LEVEL"),
        ("ratio", "NUMERATOR", "DENOMINATOR"),
        ("regress", "FORMULA"),
    ]:
        shape: dict[str, Any] = {"nargs": len(arguments), "metavar": tuple(arguments)}
        estimates(f"--{statistic}", action=_Request, const=statistic, **shape)
    estimates(
        "--by", action="append", default=[], metavar="COLUMN", help="estimate in each of its categories"
    )
    estimates(
        "--family",
        choices=("gaussian", "binomial", "poisson"),
        default="gaussian",
        help="of --regress (default: gaussian)",
    )
    for name, words in (("difference", "less"), ("quotient", "over")):
        estimates(
            f"--{name}",
            nargs=2,
            action="append",
            default=[],
            metavar=("A", "B"),
            help=f"add domain A {words} domain B",
        )
    estimates("--deff", action="store_true", help="add the design effects")
    estimates(
        "--missing",
        choices=("error", "drop"),
        default="error",
        help="in facts and estimates (default: error)",
    )
    estimates("--level", type=float, default=0.95, help="of the intervals (default: 0.95)")
    estimates("--draws", type=int, default=2000, metavar="N", help="simulated populations (default: 2000)")
    estimates(
        "--concentration", type=float, metavar="A", help="1 gives the plain constrained Polya posterior"
    )
    estimates(
        "--out-weights", type=Path, metavar="FILE", help="save a CSV of the table and its final weights"
    )
    estimates("--out-replicates", type=Path, metavar="FILE", help="the same, with replicate weights")
    estimates("--out-facts", type=Path, metavar="FILE", help="save a CSV of each fact as given and as used")
    estimates("--plot-balance", type=Path, metavar="FILE", help="save a picture of what raking did")
    add_table_options(parser)
    add_common_options(parser, out="save the estimates: .csv or .json")


def run(options: argparse.Namespace) -> None:
    import pandas as pd

    from .._tables import read_table
    from ..survey import posterior
    from ..survey._facts import KnownFacts

    inputs, saved = (
        [options.table, *options.facts],
        [options.out_weights, options.out_replicates, options.out_facts, options.plot_balance],
    )
    check_files(options, inputs, out=(".csv", ".json"))
    check_outputs([options.out, options.plot, *saved], inputs)
    check_ending("--plot-balance", options.plot_balance, PICTURES)
    if not options.requests and (options.out or options.plot or not any(saved)):
        raise ValueError(
            "ask for an estimate: --mean, --total, --proportion, --quantile, --ratio or --regress"
        )
    if (options.difference or options.quotient) and not options.by:
        raise ValueError("--difference and --quotient compare two domains, so they need --by")
    frame = read_table(table_file(options.table, options), _named_columns(options))
    columns: list[Hashable] = list(frame.columns)
    known = KnownFacts(*known_facts(options, columns).values())
    post = posterior(
        frame,
        options.weights,
        options.strata,
        options.clusters,
        _population(options.population, columns),
        known_means=known.means,
        known_totals=known.totals,
        known_shares=known.shares,
        known_quantiles=known.quantiles,
        weight_bounds=options.weight_bounds,
        missing=options.missing,
        replicates=_replicates(options.replicates, columns, options.weights),
        replicate_scale=options.replicate_scale,
        lonely=options.lonely,
        concentration=options.concentration,
        draws=options.draws,
        rng=options.seed,
        workers=options.workers,
    )
    results = [
        _estimate(post, statistic, arguments, columns, options) for statistic, arguments in options.requests
    ]
    rows = [row for result in results for row in _rows(result, options)]
    order = ["statistic", "column", "category", "term", "q", "domain", "value", "se", "low", "high", "deff"]
    table = pd.DataFrame(rows, columns=[key for key in order if any(key in row for row in rows)])

    if options.out and options.out.suffix.lower() == ".json":
        with whole_file(options.out) as file:
            file.write(f"{json_text(table)}\n".encode())
    elif options.out:
        write_csv(table, options.out)
    weighted = [frame, post.weights.rename("posterior_weight")]
    if options.out_weights:
        write_csv(pd.concat(weighted, axis=1), options.out_weights)
    if options.out_replicates:
        replicates = post.replicate_weights()
        scale = pd.Series(
            replicates.attrs["scale"] / (replicates.shape[1] - 1), frame.index, name="scale_of_replicates"
        )
        write_csv(pd.concat([*weighted, scale, replicates], axis=1), options.out_replicates)
    if options.out_facts:
        write_csv(post.facts, options.out_facts)
    if options.plot_balance:
        save_plot(post.plot(), options.plot_balance)
    if options.plot:
        save_plot(_plot([result.estimates for result in results], options.level), options.plot)
    if rows:
        print_table(table, options)


def _named_columns(options: argparse.Namespace) -> list[str]:
    """The words in the options that may be headings, by which to find the header."""
    subjects = [subject for statistic in FORMS for subject, _ in getattr(options, f"known_{statistic}")]
    subjects += [argument for _, arguments in options.requests for argument in arguments]
    formulas = [arguments[0] for statistic, arguments in options.requests if statistic == "regress"]
    words = [options.weights, options.strata, options.clusters, options.population, *options.by, *subjects]
    words += [subject.partition(":")[0] for subject in subjects] + re.findall(r"\w+", " ".join(formulas))
    return [word for word in words if word and not re.fullmatch(r"[\d.]+", word)]


def _population(text: str | None, columns: list[Hashable]) -> str | float | None:
    try:
        return text if text is None or matches(text, columns) else float(text)
    except ValueError:
        return text


def _replicates(patterns: list[str], columns: list[Hashable], weights: str | None) -> list[Hashable] | None:
    """The columns that the names or patterns mean. A pattern such as PWGTP* never means the weights."""
    chosen: list[Hashable] = []
    others = [column for j, column in enumerate(columns) if j not in matches(weights, columns)]
    for pattern in patterns:
        found: list[Hashable] = [pattern] if matches(pattern, columns) else []
        for part in () if found else pattern.split(","):
            like = [column for column in others if fnmatchcase(plain_name(column), plain_name(part))]
            found += like or [part]
        chosen += found
    return chosen or None


def _scale(text: str) -> Any:
    try:
        return [float(part) for part in text.split(",")] if "," in text else float(text)
    except ValueError:
        return text


def _estimate(
    post: Any, statistic: str, arguments: list[str], columns: list[Hashable], options: argparse.Namespace
) -> _Result:
    described: dict[str, Any] = {"statistic": statistic, "column": "/".join(arguments)}
    more = {"family": options.family} if statistic == "regress" else {}
    if statistic in ("total", "proportion") and all(parts := split_subject(arguments[0], columns)):
        arguments, described = list(parts), described | {"column": parts[0], "category": parts[1]}
    result = getattr(post, statistic)(*arguments, by=options.by, missing=options.missing, **more)
    if statistic == "quantile":
        described |= {"column": arguments[0], "q": float(arguments[1])}
    return _Result(described, result)


def _rows(result: _Result, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """A row for each estimate, and then for each comparison of two domains."""
    from ..survey._columns import find_category

    described, estimates = result
    inner = "term" if described["statistic"] == "regress" else "category"
    by_domain: dict[str, dict[Any, Any]] = {}
    for key, estimate in estimates.items() if hasattr(estimates, "items") else [((), estimates)]:
        labels = key if isinstance(key, tuple) else (key,)
        domain = ", ".join(map(str, labels[: len(options.by)]))
        by_domain.setdefault(domain, {})[labels[len(options.by) :]] = estimate
    domains, listed = list(by_domain), list(by_domain.items())
    for symbol, operation, pairs in (
        ("-", operator.sub, options.difference),
        ("/", operator.truediv, options.quotient),
    ):
        for pair in pairs:
            places = [find_category(name, domains) for name in pair]
            if None in places:
                unknown = pair[places.index(None)]
                raise ValueError(f"no domain of --by is {unknown!r}; {suggestion(unknown, domains)}")
            (one, first), (other, second) = (listed[place] for place in places if place is not None)
            listed.append(
                (
                    f"{one} {symbol} {other}",
                    {key: operation(first[key], second[key]) for key in first if key in second},
                )
            )
    for domain, parts in listed:
        for part, estimate in parts.items():
            low, high = estimate.interval(options.level)
            row = described | {"value": estimate.value, "se": estimate.se, "low": low, "high": high}
            row |= {"deff": estimate.deff} if options.deff else {}
            yield row | ({"domain": domain} if options.by else {}) | ({inner: part[0]} if part else {})


def _plot(results: list[Any], level: float) -> Figure:
    from .._report.plots import new_figure

    heights = [min(1 + 0.3 * len(result), 20) if hasattr(result, "items") else 2.2 for result in results]
    figure = new_figure(6.5, sum(heights))
    for axes, result in zip(
        figure.subplots(len(results), squeeze=False, height_ratios=heights), results, strict=True
    ):
        result.plot(level, axes=axes[0])
    return figure
