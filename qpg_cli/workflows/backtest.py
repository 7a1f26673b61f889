"""`qpg backtest`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from qpg_cli import __version__, progress
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.errors import InputError, QpgError
from qpg_cli.families.history import FEWEST_OWN_ROWS, check_ansatz
from qpg_cli.files.atomic import write_json
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.files.tables import read_table, write_table
from qpg_cli.optics import Floats
from qpg_cli.reporting.backtest_report import backtest_sections, backtest_tables
from qpg_cli.reporting.content import Table
from qpg_cli.reporting.page import write_report
from qpg_cli.risk.backtest.refits import COLUMNS, Stretch, forecast_stretch, plan_stretches
from qpg_cli.risk.backtest.results import Backtest
from qpg_cli.risk.portfolio import are_shares, weights_text
from qpg_cli.store.inputs import digest
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, input_marks, new_record, read_record, recording
from qpg_cli.store.sweeps import finished_record, new_cell, sweep_directory
from qpg_cli.store.trained import write_inputs
from qpg_cli.sweeps.workers import Executor, one_blas_thread, workers
from qpg_cli.workflows.forecast_origin import with_memory
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike, as_config, inputs_of

DAILY_FILE = "daily.csv"
_REFITS_FOLDER = "refits"


def backtest(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Outcome:
    """Forecast every day from earlier days only. Refits that are finished are not run again."""
    source, config = config, as_config(config, with_memory(config, overrides))
    notes = ["data.holdout was unused: a backtest holds out every day."] * bool(config.data.holdout)
    data = config.data.model_copy(update={"holdout": 0})
    config = config.model_copy(update={"sweep": None, "data": data})
    check_ansatz(config)
    with progress.task("Reading the data"):
        dataset = load_dataset(config.data)
    stretches = plan_stretches(config, dataset)
    notes += _late_start(config, dataset, stretches[0].start)
    settings = config.model_dump(mode="json", exclude={"data"})
    identity = digest([__version__, settings, data.correlation, dataset.fingerprint()])
    with (
        workers(jobs, scheduler) as execute,
        sweep_directory(Path(runs_dir), config.name, identity, "backtest") as directory,
    ):
        folders = [directory / _REFITS_FOLDER / f"{stretch.start:06d}" for stretch in stretches]
        pairs = zip(folders, stretches, strict=True)
        missing = {folder: stretch for folder, stretch in pairs if not finished_record(folder)}
        if missing or not finished_record(directory):
            record = new_record("backtest") | {"identity": identity, "data": dataset.summary()}
            record["created"] = read_record(directory).get("created")
            reads = [*inputs_of(source, config), directory / RECORD_FILE]
            record["inputs"] = input_marks(reads, directory)
            with recording(directory, record):
                write_inputs(directory, config, dataset)
                _refit(config, dataset, missing, execute)
                result = _gathered(dataset, stretches, folders)
                _write_results(directory, config, dataset, result, len(folders))
                record["metrics"] = {"days": len(result.days), "refits": len(folders)}
        result = _gathered(dataset, stretches, folders)
    if reused := len(folders) - len(missing):
        notes.append(f"{reused:,} of {len(folders):,} refits were already finished.")
    places = {
        "run": directory,
        "daily": directory / DAILY_FILE,
        "report": directory / "report.html",
    }
    summary = {name: str(path) for name, path in places.items()} | _summary(config, result)
    summary |= {"refits": len(folders), "reused": reused}
    return Outcome(summary, _tables(config, dataset, result), [*dataset.reading.all_notes, *notes])


def _late_start(config: Config, dataset: Dataset, start: int) -> list[str]:
    assert dataset.observations is not None
    seen = (~np.isnan(dataset.observations[: start - 1])).sum(axis=0)
    if seen.min() >= FEWEST_OWN_ROWS or (config.backtest and config.backtest.start):
        return []
    return [
        f"The backtest starts once {dataset.assets[seen.argmin()]!r} has {FEWEST_OWN_ROWS} rows to "
        "train on. For more days, leave it out with data.assets."
    ]


def _refit(
    config: Config, dataset: Dataset, missing: dict[Path, Stretch], execute: Executor
) -> None:
    folders, stretches = list(missing), list(missing.values())
    with (
        progress.task(f"Refitting {len(missing):,} times", len(missing)) as advance,
        closing(execute(partial(_on_a_worker, config, dataset), stretches)) as results,
    ):
        for index, table in results:
            start, stop = stretches[index]
            if isinstance(table, QpgError):
                fault = InputError if isinstance(table, InputError) else QpgError
                raise fault(f"The fit for {_days(dataset)[start]} on failed. {table}")
            with new_cell(folders[index], new_record("refit") | {"status": "complete"}) as staged:
                write_table(staged / DAILY_FILE, ["row", *COLUMNS], range(start, stop), table)
            advance(1)


def _on_a_worker(config: Config, dataset: Dataset, stretch: Stretch) -> Floats | QpgError:
    try:
        with one_blas_thread(), progress.shown_by(None):
            return forecast_stretch(config, dataset, stretch)
    except QpgError as error:
        return (InputError if isinstance(error, InputError) else QpgError)(str(error))


def _days(dataset: Dataset) -> np.ndarray:
    """Each observation's date, or its number."""
    assert dataset.observations is not None
    dates = dataset.observation_dates
    return np.arange(1, len(dataset.observations) + 1) if dates is None else dates


def _gathered(dataset: Dataset, stretches: list[Stretch], folders: list[Path]) -> Backtest:
    table = np.concatenate([read_table(folder / DAILY_FILE, True)[2] for folder in folders])
    has_loss = ~np.isnan(table[:, COLUMNS.index("loss")])
    if not has_loss.any():
        raise InputError("The portfolio has no returns to forecast. Set an earlier backtest.start.")
    return Backtest(_days(dataset)[stretches[0].start :][has_loss], table[has_loss])


def _tables(config: Config, dataset: Dataset, result: Backtest) -> list[Table]:
    portfolio = weights_text(dataset.assets, config.evaluate.portfolio(dataset.assets))
    return backtest_tables(result, portfolio, bool(config.circuit.memory))


def _summary(config: Config, result: Backtest) -> dict[str, object]:
    models = {name: asdict(record) for name, record in result.records().items()}
    models["circuit"]["joint_log_score"] = result.mean("circuit_joint_log_score")
    span = {"start": str(result.days[0]), "end": str(result.days[-1])}
    return {"days": len(result.days), **span, "memory": config.circuit.memory, "models": models}


def _write_results(
    directory: Path, config: Config, dataset: Dataset, result: Backtest, refits: int
) -> None:
    write_table(directory / DAILY_FILE, ["date", *COLUMNS], result.days, result.table)
    write_json(directory / "backtest.json", _summary(config, result))
    about = (
        f"Each day of {dataset.reading.source} was forecast from earlier days only. The models "
        f"were fitted {refits:,} time{'s' * (refits > 1)}, each time to all the rows until then."
    )
    with progress.task("Drawing the report"):
        tables = _tables(config, dataset, result)
        weights = config.evaluate.portfolio(dataset.assets)
        are_fractions = dataset.kind != "values" and are_shares(weights)
        sections = backtest_sections(result, tables, about, are_fractions)
        write_report(directory, f"{config.name}: backtest", sections)
