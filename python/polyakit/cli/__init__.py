"""The `polyakit` command. Each subcommand is a module with `add_arguments(parser)` and `run(options)`."""

from __future__ import annotations

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from .. import __version__

_COMMANDS = {
    "sample": "draw from a constrained Dirichlet distribution",
    "bayes-factor": "weigh the evidence for constraints on a multinomial",
    "survey": "estimate population quantities from a sample",
    "combine": "combine draws from shards of a data set",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """Only a command that is among the `words` is loaded."""
    parser = _Parser(prog="polyakit", description="Bayesian simulation on the simplex.")
    parser.add_argument("--version", action="version", version=f"polyakit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        if name not in words:
            commands.add_parser(name, help=summary)
            continue
        module = import_module(f".{name.replace('-', '_')}", __name__)
        command = commands.add_parser(
            name,
            help=summary,
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _complain(kind: str, message: object) -> None:
    print(f"polyakit: {kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Several estimates may meet the same flaw in a table."""
    if str(message) not in shown:
        shown.add(str(message))
        _complain("warning", message)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    words = sys.argv[1:] if arguments is None else arguments
    options = _parser(words).parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal lacks must not lose the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has gone, as `head` does. Python would flush again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, MemoryError, OSError) as error:
        _complain("error", str(error) or type(error).__name__)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
