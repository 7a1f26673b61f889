"""Samples streamed to `.csv`, `.npy` or `.parquet`, a column an asset."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from qpg_cli.files.atomic import replacing
from qpg_cli.files.tables import arrow_columns, csv_body, csv_line
from qpg_cli.optics import Floats

SUFFIXES = (".csv", ".npy", ".parquet")
_CSV_PIECE_VALUES = 2**17


def write_samples(path: Path, assets: Sequence[str], shots: int, blocks: Iterable[Floats]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".csv":
                _write_csv(file, assets, blocks)
            case ".npy":
                _write_npy(file, (shots, len(assets)), blocks)
            case _:
                _write_parquet(file, assets, blocks)


def _write_csv(file: BinaryIO, assets: Sequence[str], blocks: Iterable[Floats]) -> None:
    file.write(csv_line(assets).encode())
    # Formatting numbers is most of the work, and Arrow does it without the GIL.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in blocks:
            pieces = np.array_split(block, -(-block.size // _CSV_PIECE_VALUES))
            file.writelines(pool.map(csv_body, pieces))


def _write_npy(file: BinaryIO, shape: tuple[int, int], blocks: Iterable[Floats]) -> None:
    header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    file.writelines(np.ascontiguousarray(block).data for block in blocks)


def _write_parquet(file: BinaryIO, assets: Sequence[str], blocks: Iterable[Floats]) -> None:
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema([(asset, pa.float64()) for asset in assets])
    # Random numbers neither repeat nor compress.
    with ParquetWriter(file, schema, use_dictionary=False, compression="none") as writer:
        for block in blocks:
            writer.write_table(pa.Table.from_arrays(arrow_columns(block), schema=schema))
