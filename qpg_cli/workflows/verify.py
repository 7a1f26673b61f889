"""`qpg verify`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qpg_cli import progress
from qpg_cli.errors import InputError, QpgError
from qpg_cli.interop.plain_data import setup_of
from qpg_cli.interop.standalone.replay import is_wide
from qpg_cli.interop.standalone.simulators import SIMULATORS, Simulator, installed_simulators
from qpg_cli.interop.verification import Check, Subject, compare
from qpg_cli.optics import Floats
from qpg_cli.reporting.content import Table
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run

_EXTRA = "pip install 'qpg[strawberryfields]'"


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
    setup, (means, deviations) = setup_of(run.model.circuit), _wanted_moments(run)
    subject = Subject(run.model, setup, run.stored_correlation, means, deviations)
    merge = is_wide(setup) and not every_gate
    checks, replays = [], []
    for package in packages:
        with progress.task(f"Replaying in {SIMULATORS[package].name}"):
            other = _loaded(package)
            verdict = compare(other, subject, merge)
        checks += [_judged(other.name, check, tolerance) for check in verdict.checks]
        replays.append(
            {"simulator": other.name, "version": other.version, "method": verdict.method}
            | {"checked": verdict.checked, "not_checked": verdict.unchecked}
        )
    unchecked = _never_checked(packages, simulator)
    if run.model.circuit.as_set() is not run.model.circuit:
        unchecked.append("The settings to dial, alone: the chip's estimated errors were added.")
    failed = sum(not check["passed"] for check in checks)
    passed = bool(checks) and not failed
    summary = {
        "passed": passed,
        "tolerance": tolerance,
        "max_deviation": max((check["deviation"] for check in checks), default=None),
        "checks": checks,
        "simulators": replays,
        "not_checked": unchecked,
    }
    tables = [table for table in _tables(summary) if table.rows]
    return Outcome(summary, tables, [_conclusion(checks, failed)], passed).about(run)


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


def _wanted_moments(run: TrainedRun) -> tuple[Floats | None, Floats | None]:
    """The means and deviations that the affine map should give. One day's are not the data's."""
    if run.model.memory:
        return None, None
    moments = run.dataset.moments(run.config.data.holdout)
    return moments.mean, moments.deviation


def _judged(source: str, check: Check, tolerance: float) -> dict[str, Any]:
    quantity, against, deviation, accuracy = check
    allowed = max(tolerance, accuracy)
    found = {"quantity": quantity, "against": against, "deviation": deviation, "tolerance": allowed}
    return {"source": source, **found, "passed": deviation <= allowed}


def _never_checked(packages: Sequence[str], chosen: str | None) -> list[str]:
    why = "--simulator leaves it out" if chosen else f"it is not installed ({_EXTRA})"
    absent = [f"{kind.name}: {why}." for name, kind in SIMULATORS.items() if name not in packages]
    return [*absent, "Samples: no simulator draws any, and stored ones are not read."]


def _tables(summary: dict[str, Any]) -> list[Table]:
    keys = ("source", "quantity", "against", "deviation", "tolerance")
    rows = [
        [*(check[key] for key in keys), "pass" if check["passed"] else "fail"]
        for check in summary["checks"]
    ]
    columns = ("From", "Quantity", "Against", "Deviation", "Tolerance", "Result")
    caption = ""
    if any(check["tolerance"] > summary["tolerance"] for check in summary["checks"]):
        caption = "A tolerance is wider where a cutoff or a numerical derivative allows no less."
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
    if not checks:
        return "Nothing was verified: no simulator could hold this circuit."
    if failed:
        return f"{failed} of {len(checks)} checks failed."
    return f"All {len(checks)} checks passed."
