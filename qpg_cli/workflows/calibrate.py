"""`qpg calibrate`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.calibration.measurement import UNLIKELY, Measurement, measure
from qpg_cli.calibration.rounds import Calibration, calibrated, check_size
from qpg_cli.config.loading import split_override, with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.datasets.shots import read_shots
from qpg_cli.errors import InputError
from qpg_cli.families.fitting import Fitted
from qpg_cli.files.tables import write_rows
from qpg_cli.model import Model
from qpg_cli.optics.device_errors import on_a_chip
from qpg_cli.reporting.calibration_report import (
    ERRORS_HEADER,
    calibration_picture,
    calibration_tables,
    error_rows,
)
from qpg_cli.reporting.content import Section
from qpg_cli.reporting.page import write_report
from qpg_cli.store.calibration import read_rounds, write_rounds
from qpg_cli.store.inputs import remember_input
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, new_run
from qpg_cli.store.trained import TrainedRun, write_trained
from qpg_cli.training.problem import Fit
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run
from qpg_cli.workflows.train import training_record

_OF_THE_FILE = ("data.sheet", "data.decimal", "data.encoding")


def calibrate(
    run: RunLike,
    shots: str | Path,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
) -> Outcome:
    """From raw `shots`, measured at the run's settings, to a new run with corrected settings."""
    of_file = [text for text in overrides if split_override(text)[0] in _OF_THE_FILE]
    parent = open_run(run, runs_dir, [text for text in overrides if text not in of_file])
    circuit, path = on_a_chip(parent.model.circuit), Path(shots).expanduser()
    check_size(circuit)
    earlier = read_rounds(parent)
    measured, notes = _measurement(parent, path, of_file)
    for number, one in enumerate(earlier, 1):
        if one.measured.sha256 == measured.sha256:
            raise InputError(
                f"{path.name} holds the shots of round {number}, from before the settings of "
                f"{parent.directory}. Measure again at those settings."
            )
    found = calibrated(circuit, earlier, measured, parent.config.circuit)
    notes += _advice(found)
    tables, figures = calibration_tables(found, parent.target), _figures(found, parent)
    picture = calibration_picture(found, circuit.covariance(), parent.model.assets)
    model, config = _with_circuit(parent.model, found), parent.settings
    status = f"round {len(found.rounds)}, from {parent.directory.resolve().name}"
    fit = Fit(found.circuit, "calibration", status, figures, tuple(notes))
    fitted = Fitted(config, model, parent.target, fit)
    with new_run(Path(runs_dir), config.name, "train", [path]) as (directory, record):
        record |= training_record(fitted, parent.dataset)
        record |= {key: parent.record[key] for key in ("data", "origin") if key in parent.record}
        record["inputs"] += parent.record.get("inputs", [])
        write_trained(directory, fitted, parent.dataset)
        write_rounds(directory, found.rounds)
        write_rows(directory / "errors.csv", ERRORS_HEADER, error_rows(found))
        section = Section("Calibration", notes, tables, [picture])
        page = write_report(directory, f"{config.name}: {status}", [section], "calibration.html")
    remember_input(parent.directory, path)
    summary = {
        **figures,
        "expected_max_residual": record["metrics"]["max_residual"],
        "errors": str(directory / "errors.csv"),
        "report": str(page),
        "notes": notes,
    }
    return Outcome(summary, tables, notes).about(TrainedRun(directory, record))


def _measurement(
    run: TrainedRun, path: Path, overrides: Sequence[str]
) -> tuple[Measurement, list[str]]:
    stated = {"name": run.config.name, "data": {"kind": "values"}}
    settings, assets = validated(Config, with_overrides(stated, overrides)).data, run.model.assets
    with progress.task("Reading the shots"):
        shots, dropped = read_shots(path, assets, settings)
        measured = measure(shots, assets, run.model.circuit.covariance(), path.name)
    return measured, [f"Shots left out for a missing value: {dropped:,}."] if dropped else []


def _with_circuit(model: Model, found: Calibration) -> Model:
    """Each output keeps its variance in the data's units."""
    deviation = np.sqrt(found.circuit.covariance().diagonal())
    return replace(
        model, circuit=found.circuit, scale=model.scale * model.raw_deviation / deviation
    )


def _figures(found: Calibration, parent: TrainedRun) -> dict[str, Any]:
    measured = found.rounds[-1].measured
    angle_errors = found.estimate.errors[2 * found.circuit.layout.sources :]
    return {
        "parent": parent.directory.resolve().name,
        "round": len(found.rounds),
        "shots": measured.shots,
        "measured_max_residual": float(np.abs(measured.correlation - parent.target).max()),
        "against_prediction": found.predicted._asdict(),
        "with_estimated_errors": found.explained._asdict(),
        "angle_error_rms": float(np.linalg.norm(angle_errors) / max(len(angle_errors), 1) ** 0.5),
    }


def _advice(found: Calibration) -> list[str]:
    if found.predicted.p_value > UNLIKELY:
        return [
            "The chip agrees with the run within sampling noise: only more shots can add to it."
        ]
    notes = ["Set the chip as 'qpg export' lists for the new run, measure, and calibrate that run."]
    if found.explained.p_value < UNLIKELY:
        notes.append(
            "Fixed errors in the settings do not explain all of these shots. The chip may have "
            "drifted, or its loss or jitter may differ from the run's: train with its own values."
        )
    return notes
