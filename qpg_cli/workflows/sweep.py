"""`qpg sweep`."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from qpg_cli import progress
from qpg_cli.config.loading import split_override, to_yaml
from qpg_cli.errors import InputError, QpgError
from qpg_cli.files.atomic import write_bytes, write_text
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE
from qpg_cli.files.tables import write_rows
from qpg_cli.reporting.sweep_tables import Row, cell_row, columns_of, sweep_table, value_cell
from qpg_cli.risk.portfolio import weights_text
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, input_marks, new_record, read_record, recording
from qpg_cli.store.sweeps import (
    PLOT_FILE,
    SUMMARY_FILE,
    cell_directories,
    finished_record,
    new_cell,
    sweep_directory,
)
from qpg_cli.store.trained import DATA_FILE, write_dataset, write_trained
from qpg_cli.sweeps.grid import shown_grid
from qpg_cli.sweeps.plan import Cell, Plan, Work, plan_sweep
from qpg_cli.sweeps.workers import Executor, one_blas_thread, workers
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike, as_config, inputs_of
from qpg_cli.workflows.sweep_cell import TrainedCell, train_cell
from qpg_cli.workflows.train import ansatz_note

Result = TrainedCell | QpgError


def sweep(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Outcome:
    """Train the cells that are missing: here, in `jobs` processes, or on a Dask cluster."""
    source, config = config, as_config(config, overrides)
    plan = plan_sweep(config, [split_override(override)[0] for override in overrides])
    with (
        workers(jobs, scheduler) as execute,
        sweep_directory(Path(runs_dir), config.name, plan.identity) as directory,
    ):
        rows = _finished_rows(plan, directory)
        reused = len(rows)
        if reused < len(plan.cells) or not finished_record(directory):
            _complete(
                plan, directory, rows, execute, [*inputs_of(source, config), *plan.data_paths]
            )
    return _outcome(plan, directory, [rows[index] for index in sorted(rows)], reused)


def _finished_rows(plan: Plan, directory: Path) -> dict[int, Row]:
    rows = {}
    folders = cell_directories(directory, len(plan.cells))
    for index in progress.track(range(len(folders)), "Looking for finished cells"):
        record = finished_record(folders[index])
        if record and _label(plan, plan.cells[index]).items() <= record.items():
            rows[index] = cell_row(folders[index].name, record)
    return rows


def _label(plan: Plan, cell: Cell) -> dict[str, Any]:
    """What makes a run this cell of this sweep, and no other."""
    return {"sweep": plan.identity, "cell": cell.values | cell.span}


def _complete(
    plan: Plan, directory: Path, rows: dict[int, Row], execute: Executor, reads: list[Path]
) -> None:
    """Add the missing cells to the directory and to `rows`, and summarise them all."""
    record = new_record("sweep") | {"identity": plan.identity, "cells": len(plan.cells)}
    record["created"] = read_record(directory).get("created")
    record["inputs"] = input_marks([*reads, directory / RECORD_FILE], directory)
    with recording(directory, record):
        _write_settings(plan, directory)
        _train_missing(plan, directory, rows, execute)
        ordered = [rows[index] for index in sorted(rows)]
        with progress.task("Writing the summary"):
            _write_summary(plan, directory, ordered)
        record["failed"] = sum(row["status"] == "failed" for row in ordered)
        if record["failed"]:
            record["status"] = "failed"


def _train_missing(plan: Plan, directory: Path, rows: dict[int, Row], execute: Executor) -> None:
    folders = cell_directories(directory, len(plan.cells))
    missing = {index: cell.work for index, cell in enumerate(plan.cells) if index not in rows}
    works = {index: work for index, work in missing.items() if isinstance(work, Work)}
    indices = list(works)
    function = partial(train_cell, plan.datasets, plan.sweep.compares_marginals)

    def keep(index: int, result: Result) -> None:
        record = _write_cell(folders[index], plan, plan.cells[index], result)
        rows[index] = cell_row(folders[index].name, record)

    for index, work in missing.items():
        if isinstance(work, QpgError):
            keep(index, work)
    with (
        one_blas_thread(),
        progress.task(f"Training {len(works):,} cells", len(works)) as advance,
        closing(execute(function, list(works.values()))) as results,
    ):
        for position, result in results:
            keep(indices[position], result)
            advance(1)


def _write_cell(folder: Path, plan: Plan, cell: Cell, result: Result) -> dict[str, Any]:
    if isinstance(result, QpgError):
        record = new_record("train") | {"status": "failed", "error": str(result)}
    else:
        record = result.record
    record |= _label(plan, cell)
    with new_cell(folder, record) as staged:
        if isinstance(result, TrainedCell) and isinstance(work := cell.work, Work):
            write_trained(staged, result.fitted, work.rows(plan.datasets))
    return record


def _write_settings(plan: Plan, directory: Path) -> None:
    """With one table for all cells, the stored config reads the stored copy of it."""
    data = plan.config.data
    if all(key == "data.holdout" for key in plan.sweep.grid if key.startswith("data.")):
        write_dataset(directory / DATA_FILE, plan.datasets[0])
        data = data.for_stored_table(Path(DATA_FILE), plan.datasets[0])
    elif data.path:
        data = data.model_copy(update={"path": Path(data.path.name)})
    config = plan.config.model_copy(update={"data": data})
    settings = config.model_dump(mode="json", exclude_none=True)
    settings["sweep"]["grid"] = shown_grid(plan.sweep.grid)
    write_text(directory / CONFIG_FILE, to_yaml(settings))


def _write_summary(plan: Plan, directory: Path, rows: list[Row]) -> None:
    columns = columns_of(rows)
    cells = ([value_cell(row.get(column)) for column in columns] for row in rows)
    write_rows(directory / SUMMARY_FILE, columns, cells)
    if any(row["status"] == "complete" for row in rows):
        from qpg_cli.reporting.sweep_figure import sweep_png

        write_bytes(directory / PLOT_FILE, sweep_png(plan.config.name, rows, list(plan.sweep.grid)))


def _outcome(plan: Plan, directory: Path, rows: list[Row], reused: int) -> Outcome:
    failed = [row for row in rows if row["status"] == "failed"]
    notes = list(
        dict.fromkeys(note for dataset in plan.datasets for note in dataset.reading.all_notes)
    )
    if "ansatz" not in plan.config.circuit.model_fields_set and not plan.varies("circuit.ansatz"):
        notes.append(ansatz_note(plan.config))
    if unused := sorted({key for row in rows for key in row.get("unused", ())}):
        notes.append(f"Unused by the training method of some or all cells: {', '.join(unused)}.")
    if reused == len(rows):
        notes.append(f"All {reused:,} cells were already finished, so none was trained.")
    elif reused:
        notes.append(f"Resumed: {reused:,} of {len(rows):,} cells were already finished.")
    if failed:
        notes.append(
            f"{len(failed):,} of {len(rows):,} cells failed, and are tried again on the next run. "
            f"Cell {failed[0]['cell']}: {failed[0]['error']}"
        )
    summary = {
        "run": str(directory),
        "summary": str(directory / SUMMARY_FILE),
        "plot": str(directory / PLOT_FILE) if len(failed) < len(rows) else None,
        "cells": len(rows),
        "trained": len(rows) - reused - len(failed),
        "reused": reused,
        "failed": len(failed),
        "rows": rows,
    }
    table = sweep_table(rows, list(plan.sweep.grid), _portfolio(plan))
    return Outcome(summary, [table], notes, not failed)


def _portfolio(plan: Plan) -> str:
    if not (plan.varies("evaluate.weights") or len(plan.datasets) > 1):
        with suppress(InputError):
            assets = plan.datasets[0].assets
            return weights_text(assets, plan.config.evaluate.portfolio(assets))
    return "each cell's evaluate.weights, or else equal weights"
