"""A sweep's directory. Each cell is a trained run of its own, under `cells/`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from qpg_cli.errors import InputError
from qpg_cli.files.atomic import PARTIAL, temporary_beside, write_json
from qpg_cli.files.names import RECORD_FILE, checked_name
from qpg_cli.store.locks import held
from qpg_cli.store.runs import (
    CELLS_FOLDER,
    changed_file,
    claim_version,
    manifest,
    new_record,
    read_record,
    versions,
)

SUMMARY_FILE = "summary.csv"
PLOT_FILE = "plots/sweep.png"


@contextmanager
def sweep_directory(
    runs_dir: Path, name: str, identity: str, command: str = "sweep"
) -> Iterator[Path]:
    """The directory of the work with this identity, new if need be, for this process alone."""
    folder = runs_dir / checked_name(name)
    folder.mkdir(parents=True, exist_ok=True)
    with held(folder):  # or two that start together would each make one
        directory = _with_identity(folder, identity)
        if directory is None:
            directory = claim_version(runs_dir, name)
            write_json(directory / RECORD_FILE, new_record(command) | {"identity": identity})
    with held(directory):
        for leftover in directory.glob(f"*/{PARTIAL}*/"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield directory


def _with_identity(folder: Path, identity: str) -> Path | None:
    for directory in reversed(versions(folder)):
        with suppress(InputError):
            if read_record(directory).get("identity") == identity:
                return directory
    return None


def cell_directories(directory: Path, count: int) -> list[Path]:
    digits = max(3, len(str(count)))
    return [directory / CELLS_FOLDER / f"{number:0{digits}d}" for number in range(1, count + 1)]


def finished_record(directory: Path) -> dict[str, Any] | None:
    """The record of a run that is complete and undamaged, and otherwise None."""
    with suppress(InputError, LookupError, TypeError):
        record = read_record(directory)
        if record["status"] == "complete" and not changed_file(directory, record):
            return record
    return None


@contextmanager
def new_cell(directory: Path, record: dict[str, Any]) -> Iterator[Path]:
    """A folder for the block to fill, which then becomes the cell, with its record."""
    staged = temporary_beside(directory)
    staged.mkdir(parents=True)
    try:
        yield staged
        write_json(staged / RECORD_FILE, record | manifest(staged))
        if directory.exists():
            _move_into(staged, directory)
        else:
            staged.rename(directory)
    finally:
        if staged.exists():
            shutil.rmtree(staged, ignore_errors=True)


def _move_into(staged: Path, directory: Path) -> None:
    """Mend a failed or damaged cell, and keep any samples and reports that were made from it."""
    (directory / RECORD_FILE).unlink(missing_ok=True)
    for file in (*manifest(staged)["files"], RECORD_FILE):
        (directory / file).parent.mkdir(parents=True, exist_ok=True)
        (staged / file).replace(directory / file)
