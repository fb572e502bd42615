"""Reads the formats that store each column's name and type: Parquet, Stata, SPSS and SAS."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import pandas as pd
import pyarrow as pa

from .source import Source

_LEAST_IBM_FLOAT = 16.0**-65  # pandas reads a transport file's zeros as this.
_XPORT_MEMBER = b"HEADER RECORD*******MEMBER  HEADER RECORD"


def _read_parquet(source: Source) -> pd.DataFrame:
    import pyarrow.parquet

    with source.open() as file, source.blaming("is cut short, damaged or not a Parquet file"):
        table = pyarrow.parquet.ParquetFile(file).read(use_threads=False)
    # A dictionary is only how Parquet stores repeated values, and a stored index is a column like any other.
    plain = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    ]
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    frame: pd.DataFrame = table.cast(pa.schema(plain)).to_pandas(types_mapper=nullable.get)
    return frame


def _read_stata(source: Source) -> pd.DataFrame:
    cause = "is damaged, is not a Stata file, or gives two values of a column the same label"
    with source.open() as file, source.blaming(cause):
        return _with_value_labels(pd.read_stata(file))


def _read_spss(source: Source) -> pd.DataFrame:
    if not find_spec("pyreadstat"):
        raise ValueError(
            f"reading {source.name} needs the package pyreadstat, which is polyakit's extra spss"
        )
    with source.open() as file, tempfile.NamedTemporaryFile() as copy:  # The library takes only a path.
        shutil.copyfileobj(file, copy)
        copy.flush()
        with source.blaming("is cut short, damaged or not an SPSS file"):
            frame = pd.read_spss(copy.name)
    frame.attrs = {}
    return _with_value_labels(frame)


def _with_value_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A column with labels for only some values, such as an age of "refused", is not one of categories."""
    partly = [
        label
        for label, column in frame.select_dtypes("category").items()
        if not all(isinstance(category, str) for category in column.cat.categories)
    ]
    return frame.astype(dict.fromkeys(partly, object))


def _read_sas(source: Source) -> pd.DataFrame:
    with source.open() as file, source.blaming("is cut short, damaged or not a SAS data set"):
        frame = pd.read_sas(file, format="sas7bdat")
    return _decoded(frame, source)


def _read_transport(source: Source) -> pd.DataFrame:
    cause = "is cut short, damaged, or not a SAS transport file of version 5 with one data set"
    with source.open() as file, source.blaming(cause):
        content = file.read()
        if content.count(_XPORT_MEMBER) != 1:
            raise ValueError(cause)
        file.seek(0)
        reader: Any = pd.read_sas(file, format="xport", iterator=True)
        # pandas takes blank cells in the last rows for the file's padding, and would lose those rows.
        reader.nobs = -((reader.record_start - len(content.rstrip(b" "))) // reader.record_length)
        frame = reader.read() if reader.nobs > 0 else pd.DataFrame()
    return _decoded(frame.replace(_LEAST_IBM_FLOAT, 0.0), source)


def _decoded(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    texts = [label for label, dtype in frame.dtypes.items() if dtype == "object"]
    cells = b"\n".join(cell for label in texts for cell in frame[label].dropna().unique())
    encoding = source.options.encoding or source.encoding_of(cells)
    with source.blaming(f"has text that is not in {encoding}; name its encoding with --encoding"):
        for label in texts:
            frame[label] = frame[label].map(lambda cell: cell.decode(encoding), na_action="ignore")
    return frame


TYPED_READERS: dict[str, Callable[[Source], pd.DataFrame]] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), _read_parquet),
    **dict.fromkeys((".sav", ".zsav"), _read_spss),
    ".dta": _read_stata,
    ".sas7bdat": _read_sas,
    ".xpt": _read_transport,
}
