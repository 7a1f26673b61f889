"""Fitting and loading `pairs` and `single`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.config.circuit import MAX_SQUEEZING
from qpg_cli.errors import InputError
from qpg_cli.families.protocol import FitTask, SqueezingBudget, stored_numbers
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.device_errors import with_errors
from qpg_cli.optics.device_mesh import DeviceMesh
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.training.bounded import best_design
from qpg_cli.training.direct import solve
from qpg_cli.training.problem import Fit, Problem, layout_for
from qpg_cli.training.spectrum import Spectrum

SHRINKS_BY_DEFAULT = False
FITS_SHAPE = False
_WIDEST_STORED_SQUEEZING = 20.0
# Up to so many modes, the optimiser's steps at each limit on the squeezing.
_BUDGET_STEPS = ((30, 30), (120, 15), (250, 5))


def fit(task: FitTask) -> Fit:
    most = MAX_KERR_SQUEEZING if any(task.config.circuit.kappa or ()) else MAX_SQUEEZING
    problem = task.problem(most)
    if problem.squeezing_bounds[1] > most:
        raise InputError(
            f"With Kerr gates, squeezing is limited to r = {most:g}, but circuit.bounds.squeezing "
            f"allows {problem.squeezing_bounds[1]:g}. Lower the bound, or set circuit.kappa: 0."
        )
    if (device := task.config.circuit.hardware()) is None:
        return _fit_ideal(problem, task)
    if not _is_loss_at_detectors(device, problem):
        from qpg_cli.training.device.fit import (
            fit_for_device,
        )  # late, as it needs SciPy's optimisers

        return fit_for_device(problem, device, task.config.train)
    behind = replace(problem, transmission=problem.transmission * device.source_efficiency)

    def moved(circuit: SqueezedCircuit) -> Circuit:
        return circuit.with_transmission(problem.transmission).on_device(device)

    ideal = _fit_ideal(behind, task)
    restarts = tuple(replace(one, circuit=moved(one.circuit)) for one in ideal.restarts)
    notes, config = ideal.notes, task.config.circuit
    if ideal.details.get("squeezing_missing_db") and config.device and not config.bounds.squeezing:
        notes += (f"That bound is all the squeezing that the paper cites for {config.device}.",)
    return replace(ideal, circuit=moved(ideal.circuit), restarts=restarts, notes=notes)


def _is_loss_at_detectors(device: Device, problem: Problem) -> bool:
    """Equal loss on every source passes through a perfect mesh, though not through Kerr gates."""
    return (
        not (device.splitter_loss_db or device.phase_jitter)
        and DeviceMesh(device, problem.modes).is_universal
        and (device.source_efficiency == 1 or not problem.kappa.any())
    )


def _fit_ideal(problem: Problem, task: FitTask) -> Fit:
    if task.config.train.method == "direct":
        return solve(problem)
    from qpg_cli.training.lbfgs import minimise  # late: an exact fit needs no optimiser

    return minimise(problem, task.config.train, task.jobs)


def load(stored: dict[str, Any], modes: int) -> SqueezedCircuit:
    if stored.get("ancillas") or stored.get("stretch"):
        raise ValueError("its sources are independent, so it has no ancillas and no stretch")
    kappa = stored_numbers(stored, "kappa")
    most = MAX_KERR_SQUEEZING if kappa.any() else _WIDEST_STORED_SQUEEZING
    settings = (
        stored["ansatz"],
        stored_numbers(stored, "squeezing", 0, most),
        stored_numbers(stored, "phases"),
        kappa,
        stored_numbers(stored, "angles"),
        stored_numbers(stored, "transmission", 0, 1),
    )
    circuit = (
        _on_stored_device(settings, stored) if "device" in stored else SqueezedCircuit(*settings)
    )
    if circuit.layout != layout_for(circuit.ansatz, modes):
        raise ValueError(f"its sources are not those of {circuit.ansatz} on {modes} modes")
    return circuit


def _on_stored_device(settings: tuple[Any, ...], stored: dict[str, Any]) -> DeviceCircuit:
    device, order = Device(**stored["device"]), np.array(stored["order"], int)
    circuit = DeviceCircuit(*settings, device, order)  # type: ignore[call-arg]
    return with_errors(circuit, stored_numbers(stored, "errors")) if "errors" in stored else circuit


def squeezing_budget(
    circuit: SqueezedCircuit,
    target: Floats,
    limits_db: Sequence[float],
    outcomes: Floats | None = None,
) -> SqueezingBudget:
    """The ansatz, the Kerr gates and the loss are kept; every other setting is free."""
    if isinstance(circuit, DeviceCircuit):
        return _budget_on_device(circuit, target, limits_db)
    steps = next((count for most, count in _BUDGET_STEPS if circuit.modes <= most), 0)
    problem = Problem(target, circuit.ansatz, circuit.kappa, circuit.transmission, (0, np.inf))
    exact_db, limits = None, list(limits_db)
    if exact := Spectrum(problem).exact_design():
        exact_db = float(exact.squeezing.max()) * DB_PER_UNIT_SQUEEZING
        if exact_db > limits[-1] + 3 and not circuit.kappa.any():
            limits.append(round((limits[-1] + exact_db) / 2))
    found = {
        db: 0.0 if exact_db is not None and db >= exact_db else _refit_mse(problem, db, steps)
        for db in progress.track(limits, "Refitting with less squeezing")
    }
    refined = f"then refined for up to {steps} steps" if steps else "and not refined"
    return SqueezingBudget(found, exact_db, f"The data's spectrum is cut to the limit, {refined}.")


def _budget_on_device(
    circuit: DeviceCircuit, target: Floats, limits_db: Sequence[float]
) -> SqueezingBudget:
    from qpg_cli.training.device.fit import refit_mse

    found = {
        db: refit_mse(circuit, target, db / DB_PER_UNIT_SQUEEZING)
        for db in progress.track(limits_db, "Refitting with less squeezing")
    }
    method = "The run's squeezers are cut to the limit, and a few steps on the same device follow."
    return SqueezingBudget(found, None, method)


def _refit_mse(problem: Problem, limit_db: float, steps: int) -> float:
    bounded = replace(problem, squeezing_bounds=(0, limit_db / DB_PER_UNIT_SQUEEZING))
    with progress.shown_by(None):
        return min(best_design(bounded, Spectrum(bounded), steps)[1])
