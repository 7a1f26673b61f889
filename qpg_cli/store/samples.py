"""Samples streamed to `.csv`, `.npy` or `.parquet`, a column an asset."""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from qpg_cli.files.atomic import check_writable, replacing, temporary_beside, write_json
from qpg_cli.files.tables import arrow_columns, csv_body, csv_line
from qpg_cli.optics import Floats
from qpg_cli.store.inputs import digest
from qpg_cli.store.locks import held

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


def write_paths(
    path: Path, assets: Sequence[str], shots: int, steps: int, blocks: Iterable[Floats]
) -> None:
    """Blocks of shape (paths, steps, N). A table has a row a step, numbered from 1 as paths are."""
    if path.suffix.lower() == ".npy":
        with replacing(path) as temporary, temporary.open("wb") as file:
            _write_npy(file, (shots, steps, len(assets)), blocks)
        return
    names = ["path", "step"]
    while not set(names).isdisjoint(assets):
        names = [f"_{name}" for name in names]
    write_samples(path, [*names, *assets], shots * steps, _numbered(blocks))


def _numbered(blocks: Iterable[Floats]) -> Iterator[Floats]:
    first = 1
    for block in blocks:
        paths, steps = np.indices(block.shape[:2]).reshape(2, -1)
        yield np.column_stack([first + paths, 1 + steps, block.reshape(len(paths), -1)])
        first += len(block)


def store_samples(
    run: Path, settings: dict[str, Any], assets: Sequence[str], blocks: Iterable[Floats]
) -> Path:
    """Into a run, beside their settings. They take a place only once they are whole."""
    staged = temporary_beside(run / "samples").with_suffix(".csv")
    try:
        write_samples(staged, assets, settings["shots"], blocks)
        with held(run):
            check_writable(path := _place(run, settings))
            write_json(path.with_suffix(".json"), settings)
            return staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _place(run: Path, settings: dict[str, Any]) -> Path:
    """The first settings keep `samples.csv`. Others go under `samples/`, so none is replaced.

    So do conditional and imitated ones: `samples.csv` is taken for the model's own distribution.
    """
    first = run / "samples.csv"
    if "given" in settings:
        return run / "samples" / f"given-{digest(settings)}.csv"
    if "chip_errors" in settings:
        return run / "samples" / f"chip-{digest(settings)}.csv"
    with suppress(OSError, ValueError):
        if not first.exists() or json.loads(first.with_suffix(".json").read_bytes()) == settings:
            return first
    return run / "samples" / f"{digest(settings)}.csv"


def _write_csv(file: BinaryIO, assets: Sequence[str], blocks: Iterable[Floats]) -> None:
    file.write(csv_line(assets).encode())
    # Formatting numbers is most of the work, and Arrow does it without the GIL.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in blocks:
            pieces = np.array_split(block, -(-block.size // _CSV_PIECE_VALUES))
            file.writelines(pool.map(csv_body, pieces))


def _write_npy(file: BinaryIO, shape: tuple[int, ...], blocks: Iterable[Floats]) -> None:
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
