"""A run kept on disk as it goes: a small state file, beside a folder of finished chunks.

Chunk 0 is a saved run with no draws. Each later one is whole before the state file counts it.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import Floats, require_memory
from .archive import (
    CHECKPOINT,
    CHUNK,
    RUN,
    Arrays,
    file_path,
    naming,
    prefixed,
    read_archive,
    require_sound,
    stored,
    unprefixed,
    write_archive,
)
from .files import FilePath, check_outputs, replace_durably

_HOLDERS: dict[tuple[int, int, int], object] = {}  # By process, and by a folder's device and inode.


class Checkpoint:
    """`request` holds, by name, all that fixes the draws. None there matches any earlier value."""

    def __init__(self, path: FilePath, request: Mapping[str, Any]) -> None:
        self._path = file_path(path, "checkpoint")
        self._request = {name: None if value is None else _digest(value) for name, value in request.items()}
        self._state: Arrays = {}

    def __enter__(self) -> Checkpoint:
        check_outputs([self._path])
        self._read_state()  # A refusal leaves nothing behind.
        folder = _folder(self._path)
        folder.mkdir(exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(_locked(folder, self._path))
            for leftover in folder.glob(".*.partial"):
                leftover.unlink()
            self._lock = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._lock.close()

    def _read_state(self) -> None:
        if not self._path.exists():
            if _chunk(self._path, 1).exists():
                raise ValueError(
                    f"{_folder(self._path)} holds draws, but their state file {self._path} is missing. "
                    "Put it back, or delete the folder to start afresh"
                )
            return
        _, self._state = read_archive(self._path, CHECKPOINT)
        earlier = unprefixed("request_", self._state)
        for name, digest in self._request.items():
            if name not in earlier or digest not in (None, str(earlier[name])):
                raise ValueError(
                    f"the checkpoint {self._path} belongs to another run: its {name} differs. "
                    "Repeat the call that made it, or name another file"
                )

    def read(self, out: Floats) -> Arrays | None:
        """The run so far, with its draws at the start of `out`, or None if it has not begun."""
        self._read_state()
        return read_chunks(self._path, self._state, out) if self._state else None

    def begin(self, run: Arrays) -> None:
        """`run` has no draws yet."""
        identity = {"identity": np.array(os.urandom(16).hex())}
        write_archive(_chunk(self._path, 0), RUN, run | identity)
        counts = prefixed("", {"chunks": 0, "length": 0, "level": run["level"]})
        request = prefixed("request_", {name: digest or "" for name, digest in self._request.items()})
        self._commit(identity | counts | request | prefixed("last_", unprefixed("last_", run)))

    def add(self, draws: Floats, chains: Arrays, level: str) -> None:
        number, begin = int(self._state["chunks"]) + 1, self._state["length"]
        chunk = {"identity": self._state["identity"], "begin": begin, "draws": draws}
        write_archive(_chunk(self._path, number), CHUNK, chunk)
        counts = prefixed("", {"chunks": number, "length": begin + draws.shape[1], "level": level})
        self._commit(self._state | counts | prefixed("last_", chains))

    def _commit(self, state: Arrays) -> None:
        staged = _folder(self._path) / "next.npz"  # So that a kill leaves no scrap among the user's files.
        write_archive(staged, CHECKPOINT, state)
        replace_durably(staged, self._path.resolve())
        self._state = state


@contextmanager
def _locked(folder: Path, path: Path) -> Iterator[None]:
    """A POSIX lock keeps out other processes, and dies with this one even if its workers live on.

    It is shared by all our threads, and any that closed the file would release it, so they ask here first.
    """
    refusal = ValueError(f"another job is writing the checkpoint {path}")
    status, holder = folder.stat(), object()
    key = os.getpid(), status.st_dev, status.st_ino
    if _HOLDERS.setdefault(key, holder) is not holder:
        raise refusal
    try:
        with (folder / "lock").open("ab") as lock:
            with suppress(OSError):  # Some cluster file systems have no locks.
                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except (BlockingIOError, PermissionError):
                    raise refusal from None
            yield
    finally:
        del _HOLDERS[key]


def read_chunks(path: Path, state: Arrays, out: Floats | None = None) -> Arrays:
    """The arrays of the run that the checkpoint `path`, whose state file holds `state`, has so far."""

    def read(number: int, kind: str) -> Arrays:
        file = _chunk(path, number)
        if not file.exists():
            raise ValueError(f"its part {file} is missing")
        _, arrays = read_archive(file, kind)
        if str(arrays.get("identity")) != str(state.get("identity")):
            raise ValueError(f"its part {file} belongs to another run")
        return arrays

    with naming(path):
        count, length = (stored(state, name, np.int64, ()).item() for name in ("chunks", "length"))
        require_sound(length >= 0, "length")
        run = read(0, RUN)
        chains, _, width = stored(run, "draws", np.float64, (None, 0, None)).shape
        if out is None:
            require_memory((chains, length, width), "the draws")
            out = np.empty((chains, length, width))
        if length > out.shape[1]:
            raise ValueError(f"it already holds {length} draws, more than the {out.shape[1]} asked for")
        done = 0
        for number in range(1, count + 1):
            chunk = read(number, CHUNK)
            draws = stored(chunk, "draws", np.float64, (chains, None, width))
            require_sound(stored(chunk, "begin", np.int64, ()) == done <= length - draws.shape[1], "begin")
            out[:, done : done + draws.shape[1]] = draws
            done += draws.shape[1]
        require_sound(done == length, "length")
    return run | state | {"draws": out[:, :length]}


def _folder(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f"{target.name}.chunks")


def _chunk(path: Path, number: int) -> Path:
    return _folder(path) / f"{number:06}.npz"


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for name, item in sorted(value.items()) if isinstance(value, dict) else [("", value)]:
        array = np.asarray(item, order="C")
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
