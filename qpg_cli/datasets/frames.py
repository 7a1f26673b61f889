"""A DataFrame or an array as a dataset, read as the same table in a file would be."""

from typing import Any

import numpy as np
import pandas as pd

from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.folders import panel_of
from qpg_cli.datasets.tables.matrices import read_matrix
from qpg_cli.datasets.tables.parquet import frame_grid
from qpg_cli.datasets.tables.roles import open_table
from qpg_cli.errors import InputError

_SOURCE = "The table"


def dataset_from_frame(data: Any, settings: DataConfig) -> Dataset:
    """Assets are named `str(column)`, or X1, X2, … for an array. An index of numbers is no date.

    >>> dataset_from_frame([[0.01, 0.02], [0.0, -0.01]], DataConfig(kind="returns")).assets
    ('X1', 'X2')
    """
    frame, is_number = _as_frame(data), pd.api.types.is_numeric_dtype
    is_plain = frame.columns.nlevels == 1 and all(map(is_number, frame.dtypes))
    if is_plain and settings.kind != "prices" and not (settings.column or settings.assets):
        # Whoever passes a frame of returns expects every column back, whatever it is called.
        settings = settings.model_copy(update={"assets": tuple(map(str, frame.columns))})
    if is_number(frame.index):
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="Row"))
    grid = frame_grid(frame, _SOURCE)
    if settings.kind == "correlation":
        return read_matrix(grid, settings)
    panel = panel_of([open_table(grid, "X1", settings)], settings, _SOURCE)
    return aligned(panel, settings, _SOURCE)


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
