"""A DataFrame or an array as a dataset, read as the same table in a file would be."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.folders import panel_of
from qpg_cli.datasets.tables.matrices import read_matrix
from qpg_cli.datasets.tables.parquet import typed_grid
from qpg_cli.datasets.tables.series import open_table
from qpg_cli.errors import InputError

_SOURCE = "The table"


def dataset_from_frame(data: Any, settings: DataConfig) -> Dataset:
    """Assets are named `str(column)`, or X1, X2, … for an array. An index of numbers is no date.

    >>> dataset_from_frame([[0.01, 0.02], [0.0, -0.01]], DataConfig(kind="returns")).assets
    ('X1', 'X2')
    """
    frame = _as_frame(data)
    is_numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    levels = [
        list(map(str, frame.columns.get_level_values(at))) for at in range(frame.columns.nlevels)
    ]
    if is_numeric and len(levels) == 1 and settings.kind != "prices" and not settings.column:
        # Whoever passes a frame of returns expects every column back, whatever it is called.
        settings = settings.model_copy(update={"assets": settings.assets or tuple(levels[0])})
    labels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    if len(labels) == 1 and pd.api.types.is_numeric_dtype(labels[0]):
        labels = [pd.RangeIndex(1, len(frame) + 1, name="Row")]
    head = [[str(label.name or "") for label in labels] + names for names in levels]
    grid = typed_grid(_SOURCE, head, list(map(_cells, [*labels, *(c for _, c in frame.items())])))
    if settings.kind == "correlation":
        return read_matrix(grid, settings)
    return aligned(
        panel_of([open_table(grid, "X1", settings)], settings, _SOURCE), settings, _SOURCE
    )


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.Series):
        return data.to_frame("X1" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return data
    try:
        frame = pd.DataFrame(np.asarray(data, float))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data is not a table of numbers ({error!s:.80}). Pass a DataFrame, or an array "
            "with a row for each date and a column for each asset."
        ) from None
    return frame.rename(columns=lambda column: f"X{column + 1}")


def _cells(column: pd.Series | pd.Index) -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = pd.PeriodIndex(column).to_timestamp()
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True)
    return pa.array(column.astype(str).to_numpy(object), pa.string(), np.asarray(column.isna()))
