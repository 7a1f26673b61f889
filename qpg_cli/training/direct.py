"""Method `direct`: solve for the circuit from the target's eigendecomposition."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.training.bounded import best_design, default_steps
from qpg_cli.training.problem import EXACT_RESIDUAL, Fit, Problem, Restart
from qpg_cli.training.spectrum import Design, Spectrum

_UNCORRELATED = 1e-14  # what rounding leaves of a correlation of 0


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
    if design := _blockwise_design(problem):
        return _exact(Fit(design.circuit(problem), "direct", "exact"))
    spectrum = Spectrum(problem)
    design = spectrum.exact_design()
    needed = float(design.squeezing.max()) if design else None
    if design and _is_allowed(design, problem):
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


def solved_design(problem: Problem) -> Design:
    """The design behind `solve`, for a method that goes on from it."""
    spectrum = Spectrum(problem)
    design = _blockwise_design(problem) or spectrum.exact_design()
    if design and _is_allowed(design, problem):
        return design
    return best_design(problem, spectrum, default_steps(problem.modes))[0]


def _is_allowed(design: Design, problem: Problem) -> bool:
    return bool(design.squeezing.max() <= problem.squeezing_bounds[1])


def _blockwise_design(problem: Problem) -> Design | None:
    """Runs of assets that are uncorrelated with the rest, each solved exactly on its own modes,
    so that the splitters between them stay at zero."""
    modes, is_linked = problem.modes, np.abs(problem.target) > _UNCORRELATED
    furthest = np.maximum.accumulate(modes - 1 - is_linked[:, ::-1].argmax(axis=1))
    ends = [last + 1 for last in problem.layout.last if furthest[last] == last]
    if len(ends) < 2:
        return None
    designs, vectors = [], np.zeros((modes, modes))
    for block in (slice(*edges) for edges in pairwise([0, *ends])):
        part = replace(
            problem,
            target=problem.target[block, block],
            kappa=problem.kappa[block],
            transmission=problem.transmission[block],
        )
        design = Spectrum(part).exact_design()
        if not (design and _is_allowed(design, problem)):
            return None
        designs.append(design)
        vectors[block, block] = design.vectors
    squeezing = np.concatenate([design.squeezing for design in designs])
    return Design(squeezing, np.concatenate([design.alignment for design in designs]), vectors)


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
