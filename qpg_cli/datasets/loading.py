"""The dataset that a config asks for."""

from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.files import read_grid
from qpg_cli.datasets.tables.folders import read_panel
from qpg_cli.datasets.tables.matrices import read_matrix
from qpg_cli.errors import InputError


def load_dataset(settings: DataConfig, refresh: bool = False, tries: int | None = None) -> Dataset:
    """`refresh` downloads Yahoo's prices again even if they are cached.

    `tries` limits the attempts at each download; 0 allows only the cache.
    """
    path = settings.path
    if path is None:
        from qpg_cli.datasets.price_cache import yahoo_dataset  # late: workers need no pandas

        return yahoo_dataset(settings, refresh, tries)
    if not path.exists():
        raise InputError(f"data.path is {path}, and there is no such file or folder.")
    if settings.kind == "correlation":
        return read_matrix(read_grid(path, settings), settings)
    return aligned(read_panel(path, settings), settings, path.name or path.resolve().name)
