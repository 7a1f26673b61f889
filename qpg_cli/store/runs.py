"""Versioned run directories. Light to import, so that listing runs is quick."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from qpg_cli import __version__
from qpg_cli.errors import InputError, is_interrupt
from qpg_cli.files.atomic import flush, flush_tree, write_json
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE, checked_name
from qpg_cli.store.locks import held

FORMAT_VERSION = 1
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
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": dict(package_versions()),
    }


@contextmanager
def new_run(runs_dir: Path, name: str, command: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A new run directory and its record, which the block adds to."""
    record = new_record(command)
    directory = claim_version(runs_dir, name)
    try:
        with held(directory), recording(directory, record):
            yield directory, record
    except InputError:
        shutil.rmtree(directory, ignore_errors=True)  # refused, so there is nothing to keep
        raise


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
        write_json(path, record | {"status": status, "files": file_sizes(directory)}, durable=True)
        flush(directory.parent)
    except BaseException as error:
        status = "interrupted" if is_interrupt(error) else "failed"
        with suppress(OSError):
            write_json(path, record | {"status": status})
        if status == "interrupted":
            raise KeyboardInterrupt from None
        raise


def file_sizes(directory: Path) -> dict[str, int]:
    """Bytes by relative path, to find damage by. A run inside this one keeps its own account."""
    sizes = {}
    for folder, subfolders, files in os.walk(directory):
        inside = Path(folder).relative_to(directory)
        if inside.parts and RECORD_FILE in files:
            subfolders.clear()
            continue
        for name in files:
            if name != RECORD_FILE and not name.startswith("."):
                sizes[(inside / name).as_posix()] = Path(folder, name).stat().st_size
    return dict(sorted(sizes.items()))


def damage(directory: Path, record: dict[str, Any]) -> str | None:
    """What is wrong with the first file that is not as the finished run left it."""
    for file, size in record.get("files", {}).items():
        try:
            found = os.stat(f"{directory}/{file}").st_size  # noqa: PTH116  # Path is 4 times slower
        except OSError:
            return f"{file} is missing"
        if found != size:
            return f"{file} has {found:,} bytes, and had {size:,}" if found else f"{file} is empty"
    return None


@contextmanager
def reading(directory: Path, file: str) -> Iterator[Path]:
    """The path of a run's file. A fault while reading it is reported as a damaged run."""
    path = directory / file
    try:
        yield path
    except (OSError, ValueError, LookupError, TypeError, AttributeError, InputError) as error:
        fault = f"cannot be read ({str(error).splitlines()[0][:200].rstrip('.')})"
        raise InputError(
            f"The run {directory} is damaged: {file} {fault if path.exists() else 'is missing'}. "
            "Restore the file, or train again."
        ) from None


def read_record(directory: Path) -> dict[str, Any]:
    with reading(directory, RECORD_FILE) as path:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
        if not is_newer and not {"status", "command"} <= record.keys():
            raise ValueError("it has no status or command")
    if is_newer:
        raise NewerFormat(
            f"The run {directory} has format version {record['format_version']}, and this qpg "
            f"reads up to {FORMAT_VERSION}. Upgrade qpg."
        )
    return record


def latest_trained(folder: Path) -> Path | None:
    """The newest finished training. A damaged one is reported, never passed over for an older."""
    for directory in reversed(versions(folder)):
        if (directory / RECORD_FILE).exists() or (directory / CONFIG_FILE).exists():
            record = read_record(directory)
            if record["status"] == "complete" and record["command"] == "train":
                return directory
    return None


def digest(settings: Any) -> str:
    """A short, stable name for JSON-like settings."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]
