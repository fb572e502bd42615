"""Makes errors speak of R's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def renamed(**names: str) -> Iterator[None]:
    """Replaces polyakit's argument names by R's in the message of any error."""
    try:
        yield
    except (ValueError, TypeError) as error:
        error.args = (re.sub(rf"\b({'|'.join(names)})\b", lambda found: names[found[0]], str(error)),)
        raise
