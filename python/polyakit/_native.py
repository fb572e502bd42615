"""Loads the extension modules: `exact`, and the `core` that suits this processor."""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from . import _exact as exact

__all__ = ["core", "exact", "level"]


def usable_levels() -> list[str]:
    """The instruction sets that this processor runs and this build has, best first."""
    return [name for name in exact.processor_levels() if find_spec(f"polyakit._core_{name}")]


def _choose_level() -> str:
    usable = usable_levels()
    if not usable:
        raise ImportError("this build has no module for this processor; build it without POLYAKIT_LEVELS")
    wanted = os.environ.get("POLYAKIT_LEVEL") or usable[0]
    if wanted not in usable:
        raise ImportError(f"POLYAKIT_LEVEL is {wanted!r}, but this processor and build offer {usable}")
    return wanted


level = _choose_level()

if TYPE_CHECKING:
    from . import _core as core
else:
    core = import_module(f"polyakit._core_{level}")
