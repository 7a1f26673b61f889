"""Method `direct`: solve for the circuit from the target's eigendecomposition."""

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.training.bounded import best_design, default_steps
from qpg_cli.training.problem import EXACT_RESIDUAL, Fit, Problem, Restart
from qpg_cli.training.spectrum import Spectrum


def solve(problem: Problem) -> Fit:
    """The exact circuit if the bounds allow it, and otherwise the best one found within them.

    >>> target = np.array([[1, 0.96], [0.96, 1]])
    >>> fit = solve(Problem(target, "pairs", np.zeros(2), np.ones(2), (0, 5)))
    >>> fit.status, fit.circuit.squeezing.round(2)
    ('exact', array([0.97]))
    """
    if not problem.allows_every_mesh:
        lowest, highest = problem.angle_bounds
        raise InputError(
            f"circuit.bounds.beamsplitter is [{lowest}, {highest}], but the direct solver needs a "
            f"range of at least π ({np.pi}). Widen it, or set train.method: lbfgs."
        )
    spectrum = Spectrum(problem)
    design = spectrum.exact_design()
    needed = float(design.squeezing.max()) if design else None
    if design and design.squeezing.max() <= problem.squeezing_bounds[1]:
        return _exact(Fit(design.circuit(problem), "direct", "exact"))

    design, trace = best_design(problem, spectrum, default_steps(problem.modes))
    circuit = design.circuit(problem)
    residual = np.abs(circuit.correlation() - problem.target)
    status = "exact" if residual.max() < EXACT_RESIDUAL else "best within bounds"
    mse = float(np.mean(residual**2))
    history = Restart("bounded", circuit, np.c_[trace, trace], mse, status, "no further gain")
    if status == "exact":
        return _exact(Fit(circuit, "direct", status, restarts=(history,)))
    details = {}
    if needed is not None:
        missing = needed - problem.squeezing_bounds[1]
        details["squeezing_needed_db"] = needed * DB_PER_UNIT_SQUEEZING
        details["squeezing_missing_db"] = missing * DB_PER_UNIT_SQUEEZING
    note = (
        f"The fit is not exact: MSE_full is {mse:.2g} and the largest residual is "
        f"{residual.max():.2g}. {_obstacle(problem, needed, spectrum.is_singular)}"
    )
    return Fit(circuit, "direct", status, details, (note,), (history,))


def _exact(fit: Fit) -> Fit:
    fit.details["squeezing_needed_db"] = fit.circuit.squeezing_db
    return fit


def _obstacle(problem: Problem, needed: float | None, is_singular: bool) -> str:
    allowed = problem.squeezing_bounds[1]
    if needed is not None:
        remedy = "raise circuit.bounds.squeezing"
        if problem.kappa.any() and needed > MAX_KERR_SQUEEZING:
            remedy = f"Kerr circuits are limited to r = {MAX_KERR_SQUEEZING:g}; lower circuit.kappa"
        if problem.ansatz == "pairs":
            remedy += ", or try circuit.ansatz: single, which needs less"
        return (
            f"An exact one needs squeezing of up to r = {np.ceil(needed * 1e3) / 1e3:.3f} "
            f"({needed * DB_PER_UNIT_SQUEEZING:.1f} dB), which is "
            f"{(needed - allowed) * DB_PER_UNIT_SQUEEZING:.1f} dB more than the bound of "
            f"r = {allowed:g}: {remedy}."
        )
    if is_singular:
        return (
            "The target is singular (fewer rows than assets, or an asset that others determine), "
            "so an exact one needs infinite squeezing."
        )
    if problem.kappa.any():
        return (
            "These Kerr gates blur the squeezing so much that no amount of it gives an exact "
            "solution: lower circuit.kappa."
        )
    return "An exact one needs more than 60 dB of squeezing."
