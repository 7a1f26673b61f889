"""The users' files that a run read, known by checksums, since a run holds no absolute paths.

A file is known by its contents, wherever it has moved. Once edited it is known by its place,
both in the file system and as seen from the run, so that a run or a whole project can move.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from qpg_cli.files.atomic import write_json
from qpg_cli.files.names import RECORD_FILE

LATER_INPUTS_FOLDER = "inputs"


def checksum(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123  # Path is slow for `qpg list`
        hashed = hashlib.sha256()
        while piece := file.read(2**16):
            hashed.update(piece)
    return hashed.hexdigest()


def digest(settings: Any) -> str:
    """A short, stable name for JSON-like settings."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]


def is_table(path: Path) -> bool:
    """Whether a folder of data would be read with this file in it."""
    from qpg_cli.datasets.tables.files import SUFFIXES  # late: slow to import

    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))


def files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in sorted(path.iterdir()) if file.is_file() and is_table(file)]
    return [path] if path.is_file() else []


def contents_checksum(path: Path | None) -> str | None:
    """Of a file, or of a folder's tables with their names. None if there is nothing to read."""
    if path is None or not (files := files_of(path)):
        return None
    return (
        digest({file.name: checksum(file) for file in files}) if path.is_dir() else checksum(path)
    )


def marks(path: Path, run: Path) -> set[str]:
    """What a file or folder is known by, to the run in the directory `run`."""
    real = path.resolve()
    places = [str(real)]
    with suppress(ValueError):  # Windows has no path from one drive to another
        places.append(os.path.relpath(real, run.resolve()))
    return {*map(digest, places), *([checksum(path)] if path.is_file() else [])}


def marks_of_inputs(paths: Iterable[Path], run: Path) -> list[str]:
    found = {each for path in paths for each in (path, *files_of(path))}
    return sorted({mark for path in found for mark in marks(path, run)})


def remember_input(run: Path, path: Path) -> None:
    """Add to what a finished run has read. A file each, so that two commands cannot collide."""
    found = marks_of_inputs([path], run)
    with suppress(OSError):  # a run that cannot be written to can still be read
        write_json(run / LATER_INPUTS_FOLDER / f"{digest(found)}.json", found)


def has_read(run: Path, path: Path) -> bool:
    """Whether the run, or the sweep of which it is a cell, read this file or folder."""
    known = {folder: known_inputs(folder) for folder in (run, run.resolve().parent.parent)}
    return any(found and marks(path, folder) & set(found) for folder, found in known.items())


def known_inputs(run: Path) -> list[str]:
    known: list[str] = []
    if not (run / RECORD_FILE).is_file():
        return known
    for file in (run / RECORD_FILE, *run.glob(f"{LATER_INPUTS_FOLDER}/*.json")):
        with suppress(OSError, ValueError, TypeError, LookupError):
            stored = json.loads(file.read_bytes())
            known += stored["inputs"] if file.name == RECORD_FILE else stored
    return known
