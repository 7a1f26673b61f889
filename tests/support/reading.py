"""Read a table as a config would."""

from pathlib import Path

import numpy as np
import pytest

from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError


def read(path, **settings):
    return load_dataset(DataConfig(path=path, **settings))


def saved(text, name="table.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def refusal(path, **settings):
    with pytest.raises(InputError) as caught:
        read(path, **settings)
    return str(caught.value)


def assert_holds(dataset, frame):
    assert dataset.assets == tuple(frame)
    assert np.array_equal(dataset.dates, frame.index.to_numpy())
    assert np.array_equal(dataset.values, frame, equal_nan=True)
