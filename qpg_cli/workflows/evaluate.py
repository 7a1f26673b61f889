"""`qpg evaluate`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.config.circuit import DEVICE_KEYS
from qpg_cli.config.schema import Config
from qpg_cli.errors import InputError
from qpg_cli.evaluation.assessment import assess
from qpg_cli.evaluation.findings import Finding, findings
from qpg_cli.evaluation.loss import loss_effect, on_hardware
from qpg_cli.evaluation.row_sets import other_set, own_sets
from qpg_cli.files.atomic import write_json
from qpg_cli.reporting.evaluation_report import EvaluationReport
from qpg_cli.reporting.page import write_report
from qpg_cli.store.inputs import digest
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, describes_the_file, open_run

_OF_THE_HARDWARE = [f"circuit.{key}" for key in ("transmission", *DEVICE_KEYS)]


def evaluate(
    run: RunLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    on: str | Path | None = None,
    transmission: str | float | Sequence[float] | None = None,
    device: str | None = None,
    units: str | None = None,
) -> Outcome:
    """Write metrics, plots and a report. Other settings than the run's get their own folder.

    `on` is more data to score. `transmission`, one value or one a mode, replaces the circuit's.
    `device` is a preset to put the circuit on; `overrides` may hold the other device keys.
    With `units`, `on` holds samples or measured shots in those units of `qpg sample`.
    """
    if units and on is None:
        raise InputError("--units describes the file of --on. Name one, or leave --units out.")
    of_file = [text for text in overrides if on is not None and describes_the_file(text)]
    of_run = [text for text in overrides if text not in of_file]
    if transmission is not None:
        of_run.append(f"circuit.transmission={','.join(map(str, np.ravel(transmission)))}")
    if device is not None:
        of_run.append(f"circuit.device={device}")
    run = open_run(run, runs_dir, of_run, also_open=_OF_THE_HARDWARE)
    config = run.settings
    model = on_hardware(run.model, run.config.circuit, config.circuit)
    sets = own_sets(run.dataset, config.data.holdout, run.target)
    extras: dict[str, Any] = {}
    if on is not None:
        from qpg_cli.workflows.other_data import read_other  # late: it imports pandas

        with progress.task("Reading the data"):
            other = read_other(run, Path(on).expanduser(), of_file, units)
        sets.append(replace(other_set(other), is_series=units is None))
        extras["on"] = other.summary() | {"sha256": other.fingerprint()}
    if model is not run.model:
        extras["loss"] = {
            "as_trained": loss_effect(run.model, run.config.circuit, run.target),
            "as_evaluated": loss_effect(model, config.circuit, run.target),
        }

    with progress.task("Evaluating"):
        assessment = assess(model, sets, config)
        found = findings(assessment)
        report = EvaluationReport(run, config, assessment, found, **extras)
        with progress.task("Drawing the report"):
            sections = report.sections()
    settings = config.model_dump(mode="json", include={"sample", "evaluate"})
    folder = _folder(run, config, settings, extras)
    metrics = assessment.metrics() | _findings_record(found) | extras
    page = write_report(folder, report.title(), sections)
    write_json(folder / "metrics.json", metrics | {"settings": settings})
    return Outcome(
        {"report": str(page), **metrics},
        report.terminal_tables(),
        [finding.message for finding in found],
    ).about(run)


def _folder(
    run: TrainedRun, config: Config, settings: dict[str, Any], extras: dict[str, Any]
) -> Path:
    """Named after everything that shapes the results, so none can replace a different one."""
    if not extras and (config.sample, config.evaluate) == (run.config.sample, run.config.evaluate):
        return run.directory
    evaluated = extras["loss"]["as_evaluated"] if "loss" in extras else None
    loss = evaluated and [evaluated["transmission"], evaluated["device"]]
    name = "-".join([*extras, digest([settings, extras.get("on"), loss])])
    return run.directory / "evaluations" / name


def _findings_record(found: Sequence[Finding]) -> dict[str, Any]:
    hints = [finding.message for finding in found if finding.kind == "heavy_tails"]
    return {"hint": hints[0] if hints else None, "findings": [asdict(finding) for finding in found]}
