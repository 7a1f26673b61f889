"""Versioned run directories. Light to import, so that listing runs is quick."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qpg_cli import __version__
from qpg_cli.errors import InputError
from qpg_cli.store.files import write_json

FORMAT_VERSION = 1
RECORD_FILE = "run.json"
CONFIG_FILE = "config.yaml"
DEFAULT_RUNS_DIR = Path("runs")
VERSION = re.compile(r"v(\d{3,})")

_NAME = re.compile(r"\w([\w .+=,-]{0,98}[\w+=,-])?")
_RECORDED_PACKAGES = ("numpy", "scipy", "pandas", "pyarrow")


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"The name {name!r} cannot be a run's folder. Use up to 100 letters, digits, spaces, "
            "dots, hyphens and underscores, and start with a letter or digit."
        )
    return name


def name_from_file(path: Path) -> str:
    """
    >>> name_from_file(Path("my prices (1).csv.gz"))
    'my-prices-1'
    """
    path = path.resolve()
    stem = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w.-]+", "-", stem)[:100].strip(".-") or "run"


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


@contextmanager
def new_run(runs_dir: Path, name: str, command: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A new run directory and its record, which the block adds to.

    The status becomes `complete` only after the block has written everything else.
    """
    from importlib.metadata import version

    directory = claim_version(runs_dir, name)
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": "running",
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"qpg": __version__} | {name: version(name) for name in _RECORDED_PACKAGES},
    }
    try:
        write_json(directory / RECORD_FILE, record)
        yield directory, record
        write_json(directory / RECORD_FILE, record | {"status": "complete"})
    except InputError:
        shutil.rmtree(directory, ignore_errors=True)  # refused, so there is nothing to keep
        raise
    except BaseException as error:
        status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        with suppress(OSError):
            write_json(directory / RECORD_FILE, record | {"status": status})
        raise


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
        raise InputError(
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
