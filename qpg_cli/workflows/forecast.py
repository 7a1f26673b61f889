"""`qpg forecast`."""

from collections import deque
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from qpg_cli import progress
from qpg_cli.config.loading import split_override
from qpg_cli.config.sample import SampleConfig
from qpg_cli.config.schema import Config
from qpg_cli.datasets.settings import Day
from qpg_cli.datasets.spacing import is_long_gap
from qpg_cli.errors import InputError
from qpg_cli.files.atomic import write_json
from qpg_cli.model import UNITS, Model
from qpg_cli.reporting.content import Table
from qpg_cli.reporting.forecast_report import ForecastReport
from qpg_cli.reporting.page import write_report
from qpg_cli.risk.forecast import (
    FEWEST_SHOTS,
    Forecast,
    Simulation,
    check_size,
    default_shots,
    in_units,
)
from qpg_cli.store.inputs import digest
from qpg_cli.store.outputs import checked_output
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.samples import SUFFIXES, write_paths, write_samples
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.forecast_origin import Origin, forecast_origin, names_a_run, trained_up_to
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import (
    ConfigLike,
    RunLike,
    as_config,
    describes_the_file,
    inputs_of,
    open_run,
)

if TYPE_CHECKING:
    from qpg_cli.risk.conditions.stress import Stress

_WINDOW = ("data.start", "data.end")


def forecast(
    source: ConfigLike | RunLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    as_of: str | date | None = None,
    on: str | Path | None = None,
    horizon: int = 1,
    given: str | Sequence[str] = (),
    out: str | Path | None = None,
    paths: str | Path | None = None,
    shots: int | None = None,
    seed: int | None = None,
    units: str = "data",
) -> Outcome:
    """The portfolio's risk over the `horizon` rows after `as_of`, into a folder of the run.

    A config trains a circuit with memory first. A run keeps its parameters. Either then follows
    the newer rows in `on`. The conditions `given`, in `units`, hold on the first day.
    """
    check_size(1, horizon, shots or FEWEST_SHOTS)  # before a long training
    if units not in UNITS:
        raise InputError(f"--units must be one of {', '.join(UNITS)}; got {units!r}.")
    day, on = _day(as_of), None if on is None else Path(on).expanduser()
    options = {"shots": shots, "seed": seed}
    overrides = [*overrides, *(f"sample.{k}={v}" for k, v in options.items() if v is not None)]
    of_file = [text for text in overrides if on and describes_the_file(text)]
    notes: Sequence[str] = ()
    if isinstance(source, TrainedRun) or (
        not isinstance(source, Config) and names_a_run(source, Path(runs_dir))
    ):
        run = open_run(source, runs_dir, [text for text in overrides if text not in of_file])
        files = _output_files(out, paths, run, [on])
    else:
        reads = [on, *inputs_of(source, as_config(source, overrides))]
        files = _output_files(out, paths, None, reads)
        run, notes = trained_up_to(source, overrides, runs_dir, day, is_followed=bool(on))
        of_file = [text for text in of_file if split_override(text)[0] not in _WINDOW]
        day = day if on else None  # the new run ends there
    origin = forecast_origin(run, day, on, of_file)
    model, config = origin.model, run.settings
    shots = config.sample.shots
    is_chosen = any(split_override(text)[0] == "sample.shots" for text in overrides)
    if shots == SampleConfig().shots and not is_chosen:
        shots = default_shots(len(model.assets), horizon, bool(given))
    weights, rng = (
        config.evaluate.portfolio(model.assets),
        np.random.default_rng(config.sample.seed),
    )
    model.unit_map(units)  # refuses units that the data does not have
    simulation = Simulation(model, weights, horizon, shots)
    stress = _stress(run, model, given, shots, rng, units) if given else None
    blocks = simulation.paths(rng, stress.data_rows if stress else None)
    if "paths" in files:
        steps = (in_units(model, block, 1, units) for block in blocks)
        write_paths(files["paths"], model.assets, shots, horizon, steps)
    deque(blocks, maxlen=0)
    result = simulation.forecast()
    if "out" in files:
        scenarios = in_units(model, result.scenarios, horizon, units)
        write_samples(files["out"], model.assets, shots, [scenarios])

    settings = {"shots": shots, "seed": config.sample.seed, "units": units}
    summary = _summary(result, origin) | settings
    tables: list[Table] = []
    if stress:
        from qpg_cli.reporting.stress_tables import stress_tables

        summary, tables = summary | stress.summary.as_json(), stress_tables(stress.summary)
    report = ForecastReport(run.training, model, result, origin.rows, origin.as_of, tuple(tables))
    folder = run.directory / "forecasts" / _folder_name(summary)
    with progress.task("Drawing the report"):
        page = write_report(folder, report.title(run.config.name), report.sections())
    write_json(folder / "forecast.json", summary)
    summary |= {"report": str(page)} | {name: str(path) for name, path in files.items()}
    outcome = Outcome(summary, report.terminal_tables(), [*notes, *_notes(origin, run)])
    return outcome.about(run, model.day)


def _stress(
    run: TrainedRun,
    model: Model,
    given: str | Sequence[str],
    shots: int,
    rng: np.random.Generator,
    units: str,
) -> "Stress":
    from qpg_cli.risk.conditions.precedents import History
    from qpg_cli.risk.conditions.stress import stress_test

    weights = run.settings.evaluate.portfolio(model.assets)
    history = History.of(run.dataset, run.config.data.holdout)
    return stress_test(model.one_day(), given, shots, rng, units, weights, history)


def _day(as_of: str | date | None) -> np.datetime64 | None:
    try:
        return None if as_of is None else np.datetime64(TypeAdapter(Day).validate_python(as_of))
    except ValidationError:
        raise InputError(f"--as-of must be one day, as in 2020-03-16; got {as_of!r}.") from None


def _output_files(
    out: str | Path | None,
    paths: str | Path | None,
    run: TrainedRun | None,
    reads: Sequence[Path | None],
) -> dict[str, Path]:
    files = {
        name: checked_output(path, SUFFIXES, run, reads, f"--{name}")
        for name, path in {"out": out, "paths": paths}.items()
        if path is not None
    }
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InputError(f"--out and --paths are both {out}. Name two files.")
    return files


def _summary(result: Forecast, origin: Origin) -> dict[str, Any]:
    def by_asset(values: np.ndarray) -> dict[str, Any]:
        return dict(zip(result.assets, values.tolist(), strict=True))

    return {
        "as_of": origin.as_of,
        "horizon": result.horizon,
        **result.figures(),
        "es_contributions": result.es_contributions,
        "weights": by_asset(result.weights),
        "memory": origin.model.memory is not None,
        "in_sample": origin.is_in_sample,
        "volatility": by_asset(result.volatility),
        "long_run_volatility": by_asset(result.long_run_volatility),
        "correlation": result.correlation.tolist(),
        "long_run_correlation": result.long_run_correlation.tolist(),
    } | ({"on": origin.on} if origin.on else {})


def _folder_name(summary: dict[str, Any]) -> str:
    """After all that it holds, so that no forecast can replace a different one."""
    return f"{(summary['as_of'] or 'last')[:10]}-{digest(summary)}"


def _notes(origin: Origin, run: TrainedRun) -> list[str]:
    notes = list(origin.on["notes"]) if origin.on else run.dataset.reading.all_notes
    if origin.dates is None and origin.model.memory:
        notes.append("The data has no dates, so its last row was taken as the latest.")
    if origin.model.memory is None:
        notes.append(
            "This run has no memory, so these figures are long-run averages, the same on any day. "
            "For today's risk, train tails with circuit.memory: true."
        )
    elif origin.on and len(origin.rows) == run.span["rows"]:
        notes.append(f"{origin.on['source']} has no row after {origin.as_of} to follow.")
    if origin.model.memory:
        notes += _unseen(origin, run.span["rows"])
    if origin.is_in_sample:
        notes.append(
            f"The run was fitted to rows up to {run.span['end']}, so this forecast has hindsight. "
            f"For one without, run 'qpg forecast {run.directory / 'config.yaml'} --as-of "
            f"{(origin.as_of or '')[:10]}'."
        )
    return notes


def _unseen(origin: Origin, trained: int) -> list[str]:
    """The recent moves that the memory could not follow."""
    notes, silent = [], np.isnan(origin.rows[::-1]).argmin(axis=0)
    if silent.any():
        others = np.count_nonzero(silent) - 1
        notes.append(
            f"{origin.model.assets[silent.argmax()]!r} has no move in the last {silent.max():,} of "
            f"the rows{f', and {others:,} more lack the last' * bool(others)}. A missing move "
            "counts as being as large as that day's others."
        )
    if origin.dates is not None:
        gaps = np.flatnonzero(is_long_gap(origin.dates))
        if len(gaps) and gaps[-1] + 1 >= trained:
            first, last = origin.dates[gaps[-1] :][:2]
            notes.append(f"No moves are known between {first} and {last}, so none was followed.")
    return notes
