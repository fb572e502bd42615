"""The options that settle how a table is read."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._tables import TableFile

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _separator(text: str) -> str:
    sep = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return sep


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{name!r} is not an encoding, such as cp1250") from None
    return name


def add_table_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument_group("reading tables (needed only where a message asks)").add_argument
    option("--sep", type=_separator, metavar="CHARACTER", help="between cells; or tab, or space")
    option("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    option("--encoding", type=_encoding, metavar="NAME", help="default: UTF-8, UTF-16 or Windows-1252")
    option("--sheet", metavar="NAME", help="of a workbook")
    option(
        "--missing-values",
        nargs="*",
        action="extend",
        metavar="TEXT",
        help="what stands for a missing value besides an empty cell, in place of NA, NULL and the like",
    )


def table_file(path: Path, options: argparse.Namespace) -> TableFile:
    from .._tables import TableFile

    missing = options.missing_values
    spellings = None if missing is None else [part for text in missing for part in text.split(",")]
    return TableFile(path, options.sep, options.decimal, options.encoding, options.sheet, spellings)
