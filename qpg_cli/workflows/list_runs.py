"""`qpg list`. It must start fast, so nothing here imports NumPy or pydantic."""

from pathlib import Path
from typing import Any

from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.reporting.content import Table, cell_text
from qpg_cli.reporting.sweep_tables import metric_cell
from qpg_cli.store.listing import HEADLINES, Entry, cells_in, inspect, run_directories
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, VERSION, versions
from qpg_cli.workflows.outcome import Outcome

_SHOWN_METRICS = ("mse_full", "squeezing_db", "tvd_mean", "ks_mean", "log_likelihood")
_LESSER_COLUMNS = ("Created (UTC)", "Command", "KS", "TVD", "Log-likelihood", "Squeezing (dB)")
_NOTE_WIDTH = 16  # a longer note wraps


def list_runs(
    within: str | Path | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    width: int | None = None,
) -> Outcome:
    """Every run; or, `within` a name, its versions; or, `within` a sweep's directory, its cells.

    The table leaves out its lesser columns to fit in `width` characters.
    """
    runs_dir = Path(runs_dir)
    directories = run_directories(runs_dir) if within is None else _inside(Path(within), runs_dir)
    entries = [inspect(directory) for directory in directories]
    summary = {"runs": [_as_json(entry) for entry in entries]}
    if not entries:
        return Outcome(summary, notes=[f"There are no runs in {runs_dir}. Try: qpg run demo"])
    table = _table(entries, runs_dir)
    return Outcome(summary, [_narrowed(table, width) if width else table])


def _inside(path: Path, runs_dir: Path) -> list[Path]:
    for folder in (runs_dir / path, path):
        if (folder / RECORD_FILE).exists() or (VERSION.fullmatch(folder.name) and folder.is_dir()):
            return cells_in(folder) or [folder]
        if found := versions(folder):
            return found
    names = {directory.parent.name for directory in run_directories(runs_dir)}
    raise InputError(
        f"There are no runs called {str(path)!r} in {runs_dir}.{did_you_mean(str(path), names)}"
    )


def _as_json(entry: Entry) -> dict[str, Any]:
    described = {key: getattr(entry, key) for key in ("command", "status", "created", "note")}
    return {"run": str(entry.directory), **described, **dict.fromkeys(HEADLINES), **entry.metrics}


def _table(entries: list[Entry], runs_dir: Path) -> Table:
    keys = [key for key in _SHOWN_METRICS if any(e.metrics.get(key) is not None for e in entries)]
    rows = [
        [
            short_name(entry.directory, runs_dir),
            entry.command,
            entry.status,
            entry.created and entry.created[:16].replace("T", " "),
            *(metric_cell(key, entry.metrics.get(key)) for key in keys),
            entry.note,
        ]
        for entry in entries
    ]
    columns = [
        "Run",
        "Command",
        "Status",
        "Created (UTC)",
        *(HEADLINES[key] for key in keys),
        "Note",
    ]
    return Table(f"Runs in {runs_dir}", columns, rows)


def _narrowed(table: Table, width: int) -> Table:
    columns = {name: cells for name, *cells in zip(table.columns, *table.rows, strict=True)}
    widths = {
        name: 3 + max(len(cell_text(cell)) for cell in (name, *cells))
        for name, cells in columns.items()
    } | {"Note": _NOTE_WIDTH}
    for name in _LESSER_COLUMNS:
        if sum(widths[kept] for kept in columns) > width:
            columns.pop(name, None)
    caption = "A wider terminal, or --json, shows more." if len(columns) < len(widths) else ""
    rows = list(zip(*columns.values(), strict=True))
    return Table(table.title, list(columns), rows, caption=caption)


def short_name(directory: Path, runs_dir: Path) -> str:
    """As other commands accept it for RUN."""
    return str(directory).removeprefix(f"{runs_dir}/")
