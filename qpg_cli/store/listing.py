"""What state each run is in, from its record and its files' checksums. Light to import."""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qpg_cli.errors import InputError
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.store.locks import is_abandoned
from qpg_cli.store.runs import (
    CELLS_FOLDER,
    METRICS_FILE,
    NewerFormat,
    changed_file,
    read_record,
    versions,
)

HEADLINES = {
    "mse_full": "MSE_full",
    "max_residual": "Largest residual",
    "sign_agreement": "Sign agreement",
    "squeezing_db": "Squeezing (dB)",
    "tvd_mean": "TVD",
    "ks_mean": "KS",
    "log_likelihood": "Log-likelihood",
}


@dataclass(frozen=True)
class Entry:
    """`note` says what is wrong, or else what the run holds."""

    directory: Path
    status: str
    note: str = ""
    command: str | None = None
    created: str | None = None
    metrics: dict[str, Any] = field(default_factory=dict)


def run_directories(runs_dir: Path) -> list[Path]:
    """By name, and then oldest first."""
    if not runs_dir.exists():
        return []
    return [run for folder in sorted(runs_dir.iterdir()) for run in versions(folder)]


def cells_in(directory: Path) -> list[Path]:
    folder = directory / CELLS_FOLDER
    return [folder / name for name in sorted(_cell_names(directory))]


def _cell_names(directory: Path) -> list[str]:
    folder = directory / CELLS_FOLDER
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208  # thousands, so no Paths
    return [name for name in names if name.isdigit()]


def inspect(directory: Path) -> Entry:
    """Never raises for a run's faults: they are what is reported."""
    try:
        if not (directory / RECORD_FILE).exists():
            return _unrecorded(directory)
        record = read_record(directory)
        status, note = _state(directory, record)
        try:
            metrics = headline_metrics(directory, record)
        except (ValueError, TypeError):
            status, note, metrics = "damaged", f"{METRICS_FILE} cannot be read", {}
        return Entry(
            directory, status, note, str(record["command"]), str(record["created"]), metrics
        )
    except NewerFormat:
        return Entry(directory, "too new", "written by a later qpg")
    except (InputError, OSError, LookupError, TypeError, AttributeError, ValueError):
        return Entry(directory, "damaged", f"{RECORD_FILE} cannot be read")


def _unrecorded(directory: Path) -> Entry:
    if any(not path.name.startswith(".") for path in directory.iterdir()):
        return Entry(directory, "damaged", f"{RECORD_FILE} is missing")
    return Entry(directory, "interrupted" if is_abandoned(directory) else "running", "empty")


def _state(directory: Path, record: dict[str, Any]) -> tuple[str, str]:
    status = str(record["status"])
    if status == "running" and is_abandoned(directory):
        status = str(read_record(directory)["status"])  # it may have finished just now
        status = "interrupted" if status == "running" else status
    if fault := changed_file(directory, record):
        return "damaged", fault
    if record["command"] == "sweep":
        return _sweep_state(directory, record, status)
    if "error" in record:
        return status, str(record["error"])
    if status != "complete":
        return status, ""
    if record["command"] == "train":
        fit, span = record["fit"], record.get("training_span", {})
        sections = (span, record["metrics"], record["files"], record["versions"])
        if not (all(isinstance(each, dict) for each in sections) and record["data"]["source"]):
            raise ValueError("a section is missing")
        return status, f"{fit['ansatz']}, {fit['modes']} modes, {fit['status']}"
    return status, _findings(record)


def _findings(record: dict[str, Any]) -> str:
    """Of a check or a reproduction, whose metrics are its own."""
    if "passed" in record:
        return "passed" if record["passed"] else "a check failed"
    counts = {key: value for key, value in record.get("metrics", {}).items() if type(value) is int}
    return ", ".join(f"{value:,} {key.replace('_', ' ')}" for key, value in counts.items())


def _sweep_state(directory: Path, record: dict[str, Any], status: str) -> tuple[str, str]:
    found, total = len(_cell_names(directory)), record.get("cells", 0)
    if record.get("failed"):
        return status, f"{record['failed']:,} of {total:,} cells failed"
    if status != "complete":
        return status, f"{found:,} of {total:,} cells" if total else ""
    if found < total:
        return "damaged", f"{total - found:,} of {total:,} cells are missing"
    return status, f"{total:,} cells"


def headline_metrics(directory: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Those of the training, and of its evaluation if there is one. None where there is none."""
    path = directory / METRICS_FILE
    found = record.get("metrics", {}) | (json.loads(path.read_bytes()) if path.exists() else {})
    metrics: dict[str, Any] = {key: _number(found.get(key)) for key in HEADLINES}
    return metrics | {"log_likelihood_rows": found.get("log_likelihood_rows")}


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) and math.isfinite(value) else None
