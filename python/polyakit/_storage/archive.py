"""Versioned ``.npz`` files of plain arrays. docs/clusters.md describes them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import require_memory
from .files import FilePath, whole_file

Arrays: TypeAlias = dict[str, NDArray[Any]]

VERSION = 2
_ADDED_IN_VERSION_2 = ("constraints_groups", "constraints_in_space", "likelihood_")
RUN, CHECKPOINT, CHUNK = "polyakit run", "polyakit checkpoint", "polyakit chunk"


def prefixed(prefix: str, values: Mapping[str, Any]) -> Arrays:
    return {prefix + name: np.asarray(value) for name, value in values.items()}


def unprefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def require_sound(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"its array {name} is missing or malformed")


def stored(arrays: Arrays, name: str, dtype: type, shape: tuple[int | None, ...]) -> NDArray[Any]:
    """The array `name`, in C order and this machine's byte order. None stands for any length."""
    array = np.asarray(arrays.get(name))
    require_sound(np.issubdtype(array.dtype, dtype) and array.ndim == len(shape), name)
    require_sound(
        all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)), name
    )
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def file_path(path: FilePath, name: str) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise TypeError(f"{name} must be the name of a file, not {type(path).__name__}") from None


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Puts the file's name in any complaint about what it holds."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def write_archive(path: FilePath, kind: str, arrays: Arrays) -> None:
    # A release that would ignore a part of the problem must refuse the file, and need refuse no other.
    version = 2 if any(name.startswith(_ADDED_IN_VERSION_2) for name in arrays) else 1
    # A zip file has no checksum over its directory, so the list shows when an array has dropped out.
    contents: dict[str, Any] = {"format": kind, "version": version, "contents": list(arrays), **arrays}
    with whole_file(file_path(path, "path")) as file:
        np.savez(file, **contents)


def read_archive(path: Path, *kinds: str) -> tuple[str, Arrays]:
    """The file's kind, which must be one of `kinds`, and its arrays. Nothing is ever unpickled."""
    with path.open("rb") as file, naming(path):
        header = _read_arrays(file, ["format", "version", "contents"])
        kind = str(header.get("format"))
        if kind not in kinds:
            raise ValueError(f"it is not a {kinds[0]}")
        if (version := stored(header, "version", np.int64, ()).item()) > VERSION:
            raise ValueError(f"it has format {version}, from a newer polyakit; this one reads {VERSION}")
        require_sound(version > 0, "version")
        names = stored(header, "contents", np.str_, (None,)).tolist()
        arrays = _read_arrays(file, names)
        for name in names:
            require_sound(name in arrays, name)
        return kind, arrays


def _read_arrays(file: BinaryIO, names: list[str]) -> Arrays:
    from zipfile import ZipFile

    with _as_damage():
        archive = ZipFile(file)
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    wanted = {name: members[name] for name in names if name in members}
    require_memory((sum(member.file_size for member in wanted.values()),), "the file", itemsize=1)
    arrays = {}
    for name, member in wanted.items():
        with _as_damage(), archive.open(member) as data:
            arrays[name] = np.lib.format.read_array(data, allow_pickle=False)
            # Reaching the end is what tests the checksum.
            require_sound(not data.read(1) and arrays[name].itemsize > 0, name)
    return arrays


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile and NumPy raise a dozen kinds.
        raise ValueError(f"it is cut short, damaged or not a polyakit file ({error})") from None
