"""Versioned run directories. Light to import, so that listing runs is quick."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from qpg_cli import __version__
from qpg_cli.errors import InputError, is_interrupt
from qpg_cli.files.atomic import flush, flush_tree, write_json
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE, checked_name
from qpg_cli.store.inputs import checksum, known_inputs, marks_of_inputs
from qpg_cli.store.locks import held
from qpg_cli.store.migrations import FORMAT_VERSION, migrated

METRICS_FILE = "metrics.json"
CELLS_FOLDER = "cells"
DEFAULT_RUNS_DIR = Path("runs")
VERSION = re.compile(r"v(\d{3,})")

_RECORDED_PACKAGES = ("numpy", "scipy", "pandas", "pyarrow")


class NewerFormat(InputError):
    """The run was written by a later qpg."""


def versions(folder: Path) -> list[Path]:
    """The run directories of one name, oldest first."""
    found = [path for path in folder.glob("v*") if VERSION.fullmatch(path.name)]
    return sorted(found, key=lambda path: int(path.name[1:]))


def claim_version(runs_dir: Path, name: str) -> Path:
    """A new, empty run directory. An exclusive mkdir keeps simultaneous runs apart."""
    folder = runs_dir / checked_name(name)
    folder.mkdir(parents=True, exist_ok=True)
    number = max((int(path.name[1:]) for path in versions(folder)), default=0)
    while True:
        number += 1
        with suppress(FileExistsError):
            (directory := folder / f"v{number:03d}").mkdir()
            return directory


@cache
def package_versions() -> dict[str, str]:
    from importlib.metadata import version

    return {"qpg": __version__} | {name: version(name) for name in _RECORDED_PACKAGES}


def new_record(command: str) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "status": "running",
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "versions": dict(package_versions()),
    }


@contextmanager
def new_run(
    runs_dir: Path, name: str, command: str, reads: Sequence[Path] = ()
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A new run directory and its record, which the block adds to.

    No later command on the run writes over the files and folders in `reads`.
    """
    record = new_record(command)
    directory = claim_version(runs_dir, name)
    try:
        record["inputs"] = input_marks(reads, directory)
        with held(directory), recording(directory, record):
            yield directory, record
    except InputError:
        shutil.rmtree(directory, ignore_errors=True)  # refused, so there is nothing to keep
        raise


def input_marks(reads: Sequence[Path], directory: Path) -> list[str]:
    """A run that is made from another run, or from its files, inherits that one's inputs."""
    inherited = (
        mark for path in reads for run in (path, path.parent) for mark in known_inputs(run)
    )
    return sorted({*marks_of_inputs(reads, directory), *inherited})


@contextmanager
def recording(directory: Path, record: dict[str, Any]) -> Iterator[None]:
    """Keep `run.json` true to the block's work.

    The status becomes `complete`, unless the block has set another, only after everything else
    is on the disk.
    """
    path = directory / RECORD_FILE
    try:
        write_json(path, record, durable=True)
        yield
        flush_tree(directory)
        status = "complete" if record["status"] == "running" else record["status"]
        write_json(path, record | {"status": status} | manifest(directory), durable=True)
        flush(directory.parent)
    except BaseException as error:
        status = "interrupted" if is_interrupt(error) else "failed"
        with suppress(OSError):
            write_json(path, record | {"status": status})
        if status == "interrupted":
            raise KeyboardInterrupt from None
        raise


def manifest(directory: Path) -> dict[str, dict[str, Any]]:
    """Sizes and checksums by relative path. A run inside this one keeps its own account."""
    names = []
    for folder, subfolders, files in os.walk(directory):
        inside = Path(folder).relative_to(directory)
        if inside.parts and RECORD_FILE in files:
            subfolders.clear()
            continue
        kept = (name for name in files if name != RECORD_FILE and not name.startswith("."))
        names += [(inside / name).as_posix() for name in kept]
    return {
        "files": {name: (directory / name).stat().st_size for name in sorted(names)},
        "checksums": {name: checksum(directory / name) for name in sorted(names)},
    }


def changed_file(directory: Path, record: dict[str, Any], only: tuple[str, ...] = ()) -> str | None:
    """What is wrong with the first file that is not as the finished run left it."""
    for file, size in record.get("files", {}).items():
        if only and file not in only:
            continue
        path, expected = f"{directory}/{file}", record["checksums"][file]
        try:
            found = os.stat(path).st_size  # noqa: PTH116  # Path is 4 times slower
        except OSError:
            return f"{file} is missing"
        if found != size:
            return f"{file} has {found:,} bytes, and had {size:,}" if found else f"{file} is empty"
        if expected and checksum(path) != expected:
            return f"{file} has been edited"
    return None


def damaged(directory: Path, fault: str) -> InputError:
    remedy = "Restore the file, or train again from the original data."
    if fault.startswith(METRICS_FILE):
        remedy = "Delete that file, and evaluate again."
    return InputError(f"The run {directory} is damaged: {fault}. {remedy}")


@contextmanager
def reading(directory: Path, file: str) -> Iterator[Path]:
    """The path of a run's file. A fault while reading it is reported as a damaged run."""
    path = directory / file
    try:
        yield path
    except (OSError, ValueError, LookupError, TypeError, AttributeError, InputError) as error:
        fault = f"cannot be read ({str(error).splitlines()[0][:200].rstrip('.')})"
        raise damaged(directory, f"{file} {fault if path.exists() else 'is missing'}") from None


def read_record(directory: Path) -> dict[str, Any]:
    """In today's format, except that `format_version` still says how the run was written."""
    with reading(directory, RECORD_FILE) as path:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
        if not is_newer:
            if not {"status", "command", "created"} <= record.keys():
                raise ValueError("it has no status, command or time")
            return migrated(RECORD_FILE, record, record["format_version"])
    raise NewerFormat(
        f"The run {directory} has format version {record['format_version']}, and this qpg "
        f"reads up to {FORMAT_VERSION}. Upgrade qpg."
    )


def trainings(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Finished trainings, newest first. A damaged one is reported, never passed over."""
    for directory in reversed(versions(folder)):
        if (directory / RECORD_FILE).exists() or (directory / CONFIG_FILE).exists():
            record = read_record(directory)
            if record["status"] == "complete" and record["command"] == "train":
                yield directory, record
