import os

# Before NumPy loads: the test workers already use every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.command_line import run_qpg
from tests.support.markets import price_table

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Every test works in its own folder, with its own price cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QPG_CACHE_DIR", str(tmp_path / "cache"))


_SHARED = os.environ.get("QPG_SHARED_DIR") and Path(os.environ["QPG_SHARED_DIR"]).resolve()


@pytest.fixture(scope="session")
def shared():
    """The folder of real market data, with data/ and exports/ in it."""
    if not _SHARED:
        pytest.skip("QPG_SHARED_DIR is not set")
    return _SHARED


@pytest.fixture
def qpg():
    return run_qpg


@pytest.fixture
def prices(tmp_path):
    """prices.csv: 300 days of the assets A, B and C."""
    price_table().to_csv(tmp_path / "prices.csv")
    return tmp_path / "prices.csv"
