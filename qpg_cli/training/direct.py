"""Method `direct`: solve for the circuit from the target's eigendecomposition."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from qpg_cli.config.circuit import MAX_SQUEEZING
from qpg_cli.errors import InputError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.circuit import Circuit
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
    spectrum = Spectrum(problem)
    exact = _blockwise_design(problem) or spectrum.exact_design()
    if exact and _is_allowed(exact, problem):
        circuit = exact.circuit(problem)
        if _residual(circuit, problem).max() < EXACT_RESIDUAL:
            return Fit(circuit, "direct", "exact", {"squeezing_needed_db": circuit.squeezing_db})

    design, trace, stopped_by = best_design(problem, spectrum, default_steps(problem.modes))
    circuit = design.circuit(problem)
    residual = _residual(circuit, problem)
    status = "exact" if residual.max() < EXACT_RESIDUAL else "best within bounds"
    mse = float(np.mean(residual**2))
    history = (Restart("bounded", circuit, np.c_[trace, trace], mse, status, stopped_by),)
    details: dict[str, Any] = {"stopped_by": stopped_by}
    if status == "exact":
        details["squeezing_needed_db"] = circuit.squeezing_db
        return Fit(circuit, "direct", status, details, restarts=history)
    exact = exact or _exact_at_the_limit(problem, spectrum)
    needed = float(exact.squeezing.max()) if exact else None
    if needed is not None:
        missing = max(needed - problem.squeezing_bounds[1], 0)
        details["squeezing_needed_db"] = needed * DB_PER_UNIT_SQUEEZING
        details["squeezing_missing_db"] = missing * DB_PER_UNIT_SQUEEZING
    unfinished = ", and still falling at the step limit" * (stopped_by == "step limit")
    note = (
        f"The fit is not exact: the largest residual is {residual.max():.2g} and MSE_full is "
        f"{mse:.2g}{unfinished}. {_obstacle(problem, needed, spectrum.is_singular)}"
    )
    return Fit(circuit, "direct", status, details, (note,), history)


def _residual(circuit: Circuit, problem: Problem) -> Floats:
    return np.abs(circuit.correlation() - problem.target)


def _exact_at_the_limit(problem: Problem, spectrum: Spectrum) -> Design | None:
    """With Kerr gates the optimiser can find an exact fit that no tried arrangement gives."""
    lowest, highest = problem.squeezing_bounds
    if spectrum.is_singular or not problem.kappa.any() or highest >= MAX_KERR_SQUEEZING:
        return None
    freed = replace(problem, squeezing_bounds=(lowest, MAX_KERR_SQUEEZING))
    design = best_design(freed, Spectrum(freed), default_steps(problem.modes)).design
    return design if _residual(design.circuit(freed), freed).max() < EXACT_RESIDUAL else None


def solved_design(problem: Problem) -> Design:
    """The design behind `solve`, for a method that goes on from it."""
    spectrum = Spectrum(problem)
    design = _blockwise_design(problem) or spectrum.exact_design()
    if design and _is_allowed(design, problem):
        return design
    return best_design(problem, spectrum, default_steps(problem.modes)).design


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


def _obstacle(problem: Problem, needed: float | None, is_singular: bool) -> str:
    """Each remedy that is named leads towards an exact fit, and is within qpg's limits."""
    lowest, allowed = problem.squeezing_bounds
    shrink = (
        "leave out an asset that others nearly determine, "
        "or (for rows) set data.correlation: shrunk"
    )
    if is_singular:
        return (
            "The target is singular (fewer rows than assets, or an asset that others determine), "
            f"so an exact one needs infinite squeezing: {shrink}."
        )
    limit, cure = MAX_SQUEEZING, shrink
    if problem.kappa.any():
        limit, cure = MAX_KERR_SQUEEZING, "lower circuit.kappa"
    elif (problem.transmission < 1).any():
        cure = f"raise circuit.transmission, {shrink}"
    if needed is None or not allowed < needed <= limit:
        return f"No exact one was found within the limit of r = {limit:g}: {cure}."
    enough = np.ceil(needed * 1e3) / 1e3
    remedy = f"raise circuit.bounds.squeezing to [{lowest:g}, {enough:g}]"
    if problem.ansatz == "pairs":
        single = Spectrum(replace(problem, ansatz="single")).exact_design()
        if single and _is_allowed(single, problem):
            remedy += ", or set circuit.ansatz: single, which needs less"
    return (
        f"An exact one is found with squeezing of r = {enough:.3f} "
        f"({needed * DB_PER_UNIT_SQUEEZING:.1f} dB), which is "
        f"{(needed - allowed) * DB_PER_UNIT_SQUEEZING:.1f} dB more than the bound of "
        f"r = {allowed:g}: {remedy}."
    )
