"""`qpg verify`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.errors import InputError, QpgError
from qpg_cli.interop.standalone.replay import MOST_MODES_GATE_BY_GATE
from qpg_cli.interop.standalone.simulators import SIMULATORS, Simulator, installed_simulators
from qpg_cli.interop.verification import Check, compare, largest
from qpg_cli.optics import Floats
from qpg_cli.reporting.content import Table
from qpg_cli.store.fingerprint import model_fingerprint
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run

_EXTRA = "pip install 'qpg[strawberryfields]'"
_STORED = "stored files"


def verify(
    run: RunLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    simulator: str | None = None,
    tolerance: float = 1e-9,
    every_gate: bool = False,
) -> Outcome:
    """Replay the run in every installed simulator, or in the one that is named."""
    if not (math.isfinite(tolerance) and tolerance > 0):
        raise InputError(f"--tolerance must be a positive number; got {tolerance}.")
    packages = _chosen(simulator)
    run = open_run(run, runs_dir, overrides)
    means, deviations = _training_moments(run)
    merge = run.model.circuit.modes > MOST_MODES_GATE_BY_GATE and not every_gate
    checks, replays = [], []
    for package in packages:
        with progress.task(f"Replaying in {SIMULATORS[package].name}"):
            other = _loaded(package)
            verdict = compare(other, run.model, run.stored_correlation, deviations, merge)
        checks += [_judged(other.name, check, tolerance) for check in verdict.checks]
        replays.append(
            {"simulator": other.name, "version": other.version, "method": verdict.method}
            | {"checked": verdict.checked, "not_checked": verdict.unchecked}
        )
    shifted = largest((run.model.shift - means) / deviations)
    checks.append(_judged(_STORED, Check("means", "the training data", shifted), tolerance))
    checks.append(_checksum(run))
    failed = sum(not check["passed"] for check in checks)
    summary = {
        "passed": not failed,
        "tolerance": tolerance,
        "max_deviation": max(check["deviation"] or 0 for check in checks),
        "checks": checks,
        "simulators": replays,
        "not_checked": _never_checked(packages, simulator),
    }
    return Outcome(summary, _tables(summary), [_conclusion(checks, failed)], not failed).about(run)


def _chosen(simulator: str | None) -> list[str]:
    installed = installed_simulators()
    if simulator is not None and simulator not in SIMULATORS:
        raise InputError(f"--simulator must be {' or '.join(SIMULATORS)}; got {simulator!r}.")
    if (simulator or "piquasso") not in installed:
        raise InputError(f"{simulator or 'piquasso'} is not installed. Run: {_EXTRA}")
    return [simulator] if simulator else installed


def _loaded(package: str) -> Simulator:
    try:
        return SIMULATORS[package]()
    except ImportError as error:
        raise QpgError(
            f"{package} is installed but cannot be imported ({error}). Install it again, or "
            "choose the other one with --simulator."
        ) from None


def _training_moments(run: TrainedRun) -> tuple[Floats, Floats]:
    """What the affine map should give: the data's means and deviations, or else 0 and 1."""
    rows, _ = run.dataset.split(run.config.data.holdout)
    if rows is None:
        return np.zeros(len(run.model.assets)), np.ones(len(run.model.assets))
    return rows.mean(axis=0), rows.std(axis=0, ddof=1)


def _judged(source: str, check: Check, tolerance: float) -> dict[str, Any]:
    return {"source": source, **check._asdict(), "passed": check.deviation <= tolerance}


def _checksum(run: TrainedRun) -> dict[str, Any]:
    """An edit can leave every second moment alone: the phase of an unsqueezed mode, say."""
    return {
        "source": _STORED,
        "quantity": "parameters",
        "against": "their checksum in run.json",
        "deviation": None,
        "passed": run.record.get("parameters_sha256") == model_fingerprint(run.model),
    }


def _never_checked(packages: Sequence[str], chosen: str | None) -> list[str]:
    why = "--simulator leaves it out" if chosen else f"it is not installed ({_EXTRA})"
    absent = [f"{kind.name}: {why}." for name, kind in SIMULATORS.items() if name not in packages]
    return [*absent, "Samples: no simulator draws any, and stored ones are not read."]


def _tables(summary: dict[str, Any]) -> list[Table]:
    keys = ("source", "quantity", "against", "deviation")
    rows = [
        [*(check[key] for key in keys), "pass" if check["passed"] else "fail"]
        for check in summary["checks"]
    ]
    columns = ("From", "Quantity", "Against", "Deviation", "Result")
    caption = f"The tolerance is {summary['tolerance']:g}."
    unchecked = [("all", sentence) for sentence in summary["not_checked"]]
    return [
        Table("Checks", columns, rows, caption),
        Table("Checked", (), _by_simulator(summary["simulators"], "checked")),
        Table("Not checked", (), _by_simulator(summary["simulators"], "not_checked") + unchecked),
    ]


def _by_simulator(replays: Sequence[dict[str, Any]], key: str) -> list[tuple[str, str]]:
    """Each sentence once, with the simulators that it holds for."""
    holders: dict[str, list[str]] = {}
    for found in replays:
        for sentence in found[key]:
            holders.setdefault(sentence, []).append(found["simulator"])
    return [("both" if len(names) > 1 else names[0], text) for text, names in holders.items()]


def _conclusion(checks: Sequence[dict[str, Any]], failed: int) -> str:
    if not failed:
        return f"All {len(checks)} checks passed."
    verdict = f"{failed} of {len(checks)} checks failed."
    if checks[-1]["passed"]:
        return verdict
    return f"{verdict} parameters.json is not what training wrote: restore it, or train again."
