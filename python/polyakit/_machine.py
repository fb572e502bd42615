"""The memory and the cores that this process may use. Slurm and containers limit both by control groups."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def usable_memory() -> int:
    """In bytes."""
    limits = _limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(size for (size,) in limits)])


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_core_quotas()])


@cache
def _core_quotas() -> list[int]:
    limits = _limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return [math.ceil(quota / period) for quota, period in limits]


def _limits(controller: str, version_2: list[str], version_1: list[str]) -> Iterator[list[int]]:
    """The numbers in these files, for each group that sets a limit: this process's, and those above it."""
    for membership in _read(_MEMBERSHIPS).splitlines():
        _, controllers, path = membership.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        root, files = (_GROUPS / controller, version_1) if controllers else (_GROUPS, version_2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            words = " ".join(_read(root / group / file) for file in files).split()
            if words and all(map(str.isdecimal, words)):  # No limit is "max", or -1.
                yield [int(word) for word in words]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
