"""Tables whose columns have types: Parquet files and DataFrames."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.limits import check_bytes, check_cells
from qpg_cli.datasets.tables.vocabulary import TICKER_WORDS, word
from qpg_cli.errors import InputError


def read_parquet(path: Path) -> Grid:
    try:
        about = pyarrow.parquet.read_metadata(path)
        check_cells(about.num_rows * about.num_columns, path.name)
        groups = map(about.row_group, range(about.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), path.name)
        frame = pd.read_parquet(path, use_threads=False, partitioning=None)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path.name} cannot be read as a Parquet table ({error!s:.80}). Save it again."
        ) from None
    return frame_grid(frame, path.name)


def frame_grid(frame: pd.DataFrame, source: str) -> Grid:
    if frame.empty:
        raise InputError(f"{source} has no rows of numbers. Make the table again.")
    labels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    head = [
        [*(label.name or "" for label in labels), *frame.columns.get_level_values(level)]
        for level in range(frame.columns.nlevels)
    ]
    head, rows = [list(map(str, names)) for names in head], np.arange(1, len(frame) + 1)
    cells = list(map(_cells, head[-1], [*labels, *(column for _, column in frame.items())]))
    return Grid(source, head, cells, rows, np.zeros_like(rows))


def _cells(name: str, column: pd.Series | pd.Index) -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.PeriodIndex(column).to_timestamp()
    with suppress(pa.ArrowException, OverflowError):  # a column of mixed types is text
        cells = pa.array(column, from_pandas=True)
        is_amount = pa.types.is_integer(cells.type) and word(name) not in TICKER_WORDS
        if is_amount or pa.types.is_floating(cells.type):
            return cells.cast(pa.float64(), safe=False)
        text = cells.cast(pa.string())
        return text.cast(pa.float64()) if pa.types.is_decimal(cells.type) else text.fill_null("")
    return pa.array(list(map(str, column)), pa.string())
