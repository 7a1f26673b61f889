"""A user's table as numbers, a column an asset."""

from collections import Counter
from pathlib import Path

import pandas as pd

from qpg_cli.config.data import DataConfig
from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.store.tables import from_text

MAX_FILE_BYTES = 2**30


def read_frame(path: Path, settings: DataConfig) -> pd.DataFrame:
    """Indexed by date, or by asset for a correlation matrix. Missing values are NaN."""
    if not path.is_file():
        raise InputError(f"data.path is {path}, and there is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of 1 GiB. Keep fewer rows or assets.")
    try:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
        names = [from_text(name) for name in cells.iloc[0, 1:]]
        frame = cells.iloc[1:, 1:].replace("", None).astype(float).set_axis(names, axis=1)
        labels = cells.iloc[1:, 0]
        if settings.kind == "correlation":
            frame.index = labels.map(from_text)
        elif cells.iloc[0, 0] != "Row":
            frame.index = pd.to_datetime(labels, format="ISO8601")
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns called {name!r}. Keep one.")
    for asset in settings.assets or ():
        if asset not in names:
            raise InputError(f"{path} has no asset {asset!r}.{did_you_mean(asset, names)}")
    assets = list(settings.assets or names)
    if settings.kind != "correlation":
        return frame[assets]
    if sorted(frame.index) != sorted(names):
        raise InputError(
            f"{path} is not a correlation matrix: its header and its first column must name the "
            "same assets."
        )
    return frame.loc[assets, assets]
