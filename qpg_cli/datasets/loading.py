"""The dataset that a config asks for."""

from qpg_cli.config.data import DataConfig
from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.correlation_matrix import check_correlation
from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.datasets.price_cache import yahoo_dataset
from qpg_cli.datasets.tables import read_frame


def load_dataset(settings: DataConfig, refresh: bool = False, tries: int | None = None) -> Dataset:
    """`refresh` downloads Yahoo's prices again even if they are cached."""
    if settings.path is None:
        return yahoo_dataset(settings, refresh, tries)
    frame, source = read_frame(settings.path, settings), settings.path.name
    if settings.kind != "correlation":
        return aligned(frame, settings, source)
    assets, matrix = tuple(frame.columns), frame.to_numpy(float)
    check_correlation(matrix, assets, source)
    return Dataset(assets, None, matrix, settings.kind, Reading(source))
