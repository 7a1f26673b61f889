"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.limits import check_bytes, check_cells
from qpg_cli.datasets.tables.vocabulary import TICKER_WORDS, word
from qpg_cli.errors import InputError

_UNNAMED_INDEX = "__index_level_"


def read_parquet(path: Path) -> Grid:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            check_cells(about.num_rows * about.num_columns, path.name)
            groups = map(about.row_group, range(about.num_row_groups))
            check_bytes(sum(group.total_byte_size for group in groups), path.name)
            table = file.read(use_threads=False)
        table.validate(full=True)
        columns = zip(table.column_names, table.columns, strict=True)
        # pandas stores its index last.
        labels = (table.schema.pandas_metadata or {}).get("index_columns", [])
        ordered = sorted(columns, key=lambda column: column[0] not in labels)
        names = ["" if name.startswith(_UNNAMED_INDEX) else name for name, _ in ordered]
        return typed_grid(path.name, [names], [column for _, column in ordered])
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read as a Parquet table ({error!s:.80}). Save it again."
        ) from None


def typed_grid(source: str, head: list[list[str]], columns: list[pa.Array]) -> Grid:
    if not columns or not len(columns[0]):
        raise InputError(f"{source} has no rows. Save the table again.")
    rows, cells = np.arange(1, len(columns[0]) + 1), list(map(_cells, head[-1], columns))
    return Grid(source, head, cells, rows, np.zeros_like(rows)).without_empty_rows()


def _cells(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    is_amount = pa.types.is_integer(kind) and word(name) not in TICKER_WORDS
    if is_amount or pa.types.is_floating(kind):
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_nested(kind):
        return pc.if_else(column.is_valid(), "list", "")
    return column.cast(pa.string()).fill_null("")
