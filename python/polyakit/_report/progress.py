"""A progress bar that costs nothing until it shows."""

from __future__ import annotations

import sys
from time import monotonic
from typing import Any

import numpy as np


class Progress:
    """`show=None` shows the bar on a terminal or in a notebook, once the job has lasted a second.

    With no `total` it only counts.
    """

    def __init__(self, total: int | None, show: bool | None, unit: str = "draws") -> None:
        if not isinstance(show, bool | np.bool_ | None):
            raise TypeError(f"progress must be None, True or False, not {type(show).__name__}")
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._is_wanted = is_watched if show is None else show
        self._due = monotonic() + (show is None)
        self._total, self._unit = total, unit
        self._bar: Any = None

    def __enter__(self) -> Progress:
        self.report(0)
        return self

    def skip(self, done: int) -> None:
        """Counts draws that an earlier job made, but not toward the rate."""
        if self._bar is not None:
            self._bar.n = self._bar.last_print_n = self._bar.initial = done

    def report(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._is_wanted and monotonic() >= self._due:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=self._total, initial=done, unit=f" {self._unit}", unit_scale=True)

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is None and self._total is not None:
            self.report(self._total)
        if self._bar is not None:
            self._bar.close()
