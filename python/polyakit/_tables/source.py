"""A file, a pipe or a compressed file, as bytes and as text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa

from .._arguments import require_memory
from .._storage.files import STANDARD_INPUT, FilePath

_BLOCK = 2**20
_COPIES = 3  # Of a file's bytes, at the peak of reading it as a table.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Nearly any bytes are valid in the last.


@dataclass(frozen=True)
class TableFile:
    """A path with the options that settle how to read it. It serves wherever a path does."""

    path: FilePath
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing_values: Sequence[str] | None = None

    def __fspath__(self) -> str:
        return os.fsdecode(self.path)


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    (name,) = (name for name in archive.namelist() if not (name.endswith("/") or "__MACOSX" in name))
    return archive.open(name)


_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
    ".zip": _only_member,
}


class Source:
    """Can be opened many times. A plain file stays on disk, and any other is held in memory."""

    def __init__(self, file: FilePath) -> None:
        self.options = file if isinstance(file, TableFile) else TableFile(file)
        self.name = os.fspath(self.options)
        self._path, self._content = Path(self.name), None
        compression = self._path.suffix.lower() if self._path.suffix.lower() in _DECOMPRESSORS else ""
        self.ending = Path(self.name.lower().removesuffix(compression)).suffix
        if self.name == STANDARD_INPUT:
            self.name = "standard input"
            self._content = self._read_all(sys.stdin.buffer)
        elif not self._path.exists() or self._path.is_dir():
            raise ValueError(f"{self.name} {'is not a file' if self._path.exists() else 'does not exist'}")
        elif compression:
            cause = f"is cut short, damaged, or not one file compressed as {compression}"
            with self._path.open("rb") as packed, self.blaming(cause):
                self._content = self._read_all(_DECOMPRESSORS[compression](packed))
        elif not self._path.is_file():
            with self._path.open("rb") as pipe:
                self._content = self._read_all(pipe)

    def _read_all(self, stream: IO[bytes]) -> bytes:
        content = io.BytesIO()
        while content.write(stream.read(_BLOCK)):
            self._require_memory(content.tell())
        return content.getvalue()

    def _require_memory(self, size: int) -> None:
        require_memory((_COPIES, size), f"reading {self.name}", itemsize=1)

    @property
    def is_on_disk(self) -> bool:
        return self._content is None

    @property
    def size(self) -> int:
        return self._path.stat().st_size if self._content is None else len(self._content)

    def open(self) -> IO[bytes]:
        self._require_memory(self.size)
        return self._path.open("rb") if self._content is None else io.BytesIO(self._content)

    @contextmanager
    def blaming(self, cause: str) -> Iterator[None]:
        """Puts `cause` in place of whatever a library says of a bad file."""
        try:
            yield
        except (MemoryError, PermissionError):
            raise
        except Exception as error:  # Each library raises a dozen kinds.
            raise ValueError(f"{self.name} {cause}") from error

    @cached_property
    def encoding(self) -> str:
        """Judged by the first block of lines that is not ASCII, so that a large file is never held whole."""
        if self.options.encoding:
            return self.options.encoding
        with self.open() as file:
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(), b"")
            block = next((block for block in blocks if not block.isascii()), b"")
        block = block.removesuffix(b"\n") if len(block) % 2 else block  # Half of a line end in UTF-16.
        return self.encoding_of(block)

    def encoding_of(self, text: bytes) -> str:
        # With no threshold, odd text such as a column of symbols counts against no encoding.
        found = charset_normalizer.from_bytes(text, cp_isolation=_ENCODINGS, threshold=float("inf"))
        if not found:
            raise self.not_text()
        return min((match.encoding for match in found), key=_ENCODINGS.index)

    def not_text(self) -> ValueError:
        expected = self.options.encoding or "UTF-8, UTF-16 or Windows-1252"
        return ValueError(
            f"{self.name} is not text in {expected} throughout; name its encoding with --encoding or, "
            "if it is not text, give it the ending of its format"
        )

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Every kind of line end reads as a line feed."""
        encoding = "utf_8_sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        try:
            with io.TextIOWrapper(self.open(), encoding) as file:
                yield file
        except UnicodeError:
            raise self.not_text() from None
