"""Writes files whole or not at all."""

from __future__ import annotations

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

FilePath: TypeAlias = "str | os.PathLike[str]"
STANDARD_INPUT = "-"

# What a spreadsheet would run as a formula. A signed number is only a number, and a lone dash only a dash.
_FORMULA = re.compile(r"(?! *[+-][\d.,]*(\de[+-]?\d+)? *\Z)(\s*[=+\-@]|[\t\r])", re.IGNORECASE)
# How a file system says that it cannot sync a folder, or that we may write in one but not open it.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EACCES)


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath] = ()) -> None:
    """Refuses, before any work is done, outputs that cannot be written or would replace an input."""
    read = (Path("/dev/stdin" if os.fspath(path) == STANDARD_INPUT else path) for path in inputs)
    taken = {path.resolve(): "an input" for path in read}
    for output in (output for output in outputs if output is not None):
        path = Path(output).resolve()
        for other, role in taken.items():
            if path == other or (path.exists() and other.exists() and path.samefile(other)):
                raise ValueError(f"cannot write {output}: it is also {role}")
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {output}: it is not a regular file")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {output}: its folder does not exist")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"cannot write {output}: permission denied")
        taken[path] = "another output"


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    check_outputs([Path(path)])
    target = Path(path).resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace_durably(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def replace_durably(source: Path, target: Path) -> None:
    """A rename outlasts a crash of the machine only once its folder is synced."""
    source.replace(target)
    try:
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: FilePath) -> None:
    """Writes the columns, not the index. Text that looks like a formula gets a leading apostrophe."""
    safe = frame.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(_as_text))
    with whole_file(path) as file:
        safe.rename(columns=_as_text).to_csv(file, index=False, lineterminator="\r\n")
