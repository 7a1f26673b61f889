"""`qpg compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qpg_cli.config.sweep import flattened
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.reporting.content import Cell, Table, one_line
from qpg_cli.reporting.sweep_tables import metric_cell, setting_text
from qpg_cli.store.listing import HEADLINES, headline_metrics
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, METRICS_FILE, reading
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.list_runs import short_name
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run

_MOST_RUNS_SIDE_BY_SIDE = 4
_LONGEST_SETTING = 60
# These say which rows were asked for. The rows that were used are compared instead.
_SELECTION = ("data.path", "data.start", "data.end")


def compare(runs: Sequence[RunLike], runs_dir: str | Path = DEFAULT_RUNS_DIR) -> Outcome:
    """The settings in which trained runs differ, beside their metrics."""
    opened = [open_run(run, runs_dir) for run in runs]
    settings, metrics = [_settings(run) for run in opened], [_metrics(run) for run in opened]
    keys = dict.fromkeys(key for found in settings for key in found)
    differing = [key for key in keys if any(s.get(key) != settings[0].get(key) for s in settings)]
    if "data.sha256" not in differing:
        differing = [key for key in differing if key != "data.source"]  # a copy of the same rows
    elif {"data.assets", "data.kind", "data.first_date", "data.last_date"} & set(differing):
        differing.remove("data.sha256")  # it would only say the same again
    described = [
        Outcome({"settings": {key: own.get(key) for key in differing}, **scores}).about(run).summary
        for run, own, scores in zip(opened, settings, metrics, strict=True)
    ]
    names = [short_name(run.directory, Path(runs_dir)) for run in opened]
    return Outcome(
        {"differing": differing, "runs": described},
        [
            Table("Runs", (), [(n, run.description) for n, run in zip(names, opened, strict=True)]),
            _table(names, described, differing),
        ],
        _notes(opened, metrics, differing),
    )


def _settings(run: TrainedRun) -> dict[str, Any]:
    settings = dict(flattened(run.config.model_dump(mode="json", exclude={"name", "sweep"})))
    for key, value in settings.items():
        if key.startswith("circuit.") and isinstance(value, list) and len(value) == 1:
            settings[key] = value[0]
    with reading(run.directory, RECORD_FILE):
        data = run.record["data"]
        used = {
            "data.source": data["source"],
            "data.first_date": data.get("start"),
            "data.last_date": data.get("end"),
            "data.sha256": data["sha256"][:10],
            "qpg": run.record["versions"]["qpg"],
        }
    return {key: value for key, value in settings.items() if key not in _SELECTION} | used


def _metrics(run: TrainedRun) -> dict[str, Any]:
    with reading(run.directory, METRICS_FILE):
        return headline_metrics(run.directory, run.record)


def _table(names: list[str], runs: list[dict[str, Any]], differing: list[str]) -> Table:
    lines: list[list[Cell]] = [
        [key, *(_shortened(run["settings"][key]) for run in runs)] for key in differing
    ]
    lines += [
        [title, *(metric_cell(key, run[key]) for run in runs)]
        for key, title in HEADLINES.items()
        if any(run[key] is not None for run in runs)
    ]
    if len(runs) <= _MOST_RUNS_SIDE_BY_SIDE:
        return Table("Comparison", ["", *names], lines)
    titles, *rows = zip(["Run", *names], *lines, strict=True)
    return Table("Comparison", titles, rows)


def _shortened(value: Any) -> str:
    return one_line(setting_text(value) or "not set", _LONGEST_SETTING)


def _notes(
    runs: list[TrainedRun], metrics: list[dict[str, Any]], differing: list[str]
) -> list[str]:
    notes = []
    if len(runs) == 1:
        notes.append("This is one run; a name means its latest. 'qpg list' shows others to add.")
    elif not differing:
        notes.append("These runs have the same settings and data.")
    likelihoods = sum(found["log_likelihood"] is not None for found in metrics)
    if likelihoods > 1 and any(key.startswith("data.") for key in differing):
        notes.append("The log-likelihoods are of different rows, so they do not rank the runs.")
    for run, found in zip(runs, metrics, strict=True):
        if found["tvd_mean"] is None and run.config.data.kind != "correlation":
            return [*notes, f"For more metrics, evaluate first: qpg evaluate {run.directory}"]
    return notes
