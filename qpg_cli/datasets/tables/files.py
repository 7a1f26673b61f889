"""From a file to its cells. The first bytes tell the format; the name may be wrong."""

import gzip
import zlib
from pathlib import Path

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.delimited import read_delimited
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.limits import MAX_BYTES, check_bytes
from qpg_cli.errors import InputError

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq")
_UNPACKED_ON_TRUST = 2**27


def stem(path: Path) -> str:
    """
    >>> stem(Path("0700.HK.csv.gz"))
    '0700.HK'
    """
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name.strip()


def read_grid(path: Path, settings: DataConfig) -> Grid:
    if not path.is_file():
        raise InputError(
            f"{path} is not an ordinary file. Save the table to a file, and name that."
        )
    check_bytes(path.stat().st_size, path.name)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PK\x03\x04":
        from qpg_cli.datasets.tables.workbooks import read_workbook  # late: slow to import

        return read_workbook(path, settings.sheet)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(
            f"{path.name} is an old xls workbook, or has a password. Save it as xlsx or CSV."
        )
    if magic == b"PAR1":
        from qpg_cli.datasets.tables.parquet import read_parquet

        return read_parquet(path)
    content = _unpacked(path) if magic.startswith(b"\x1f\x8b") else path.read_bytes()
    return read_delimited(content, path.name, settings)


def _unpacked(path: Path) -> bytes:
    """Large contents are measured before they are kept, since gzip's own count can be wrong."""
    try:
        with gzip.open(path) as file:
            content = file.read(_UNPACKED_ON_TRUST)
            if len(content) == _UNPACKED_ON_TRUST:
                check_bytes(file.seek(MAX_BYTES + 1), path.name)
                file.seek(_UNPACKED_ON_TRUST)
            content += file.read()
            check_bytes(len(content), path.name)
            return content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path.name} is a damaged or cut-off gzip file ({error}). Get it again."
        ) from None
