"""Method `lbfgs`, the paper's: L-BFGS-B on the gate parameters, from several starts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize

from qpg_cli import progress
from qpg_cli.config.train import TrainConfig
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.optics.sources import ResponseOfSqueezing
from qpg_cli.paper.branches.branch_sum import branch_response
from qpg_cli.paper.branches.rules import fourier_rule
from qpg_cli.parallel import mapped
from qpg_cli.training.losses import Loss, MaximumMeanDiscrepancy, MeanSquaredError
from qpg_cli.training.objective import Objective
from qpg_cli.training.problem import Fit, Problem, Restart
from qpg_cli.training.starts import fixed_start, informed_start, perturbed
from qpg_cli.training.threads import threads_for

CONVERGED_MSE = 1e-6
# Finite differences keep SciPy's tolerances, as the paper does. Exact gradients can go further.
_ANALYTIC_TOLERANCES = {"ftol": 1e-16, "gtol": 1e-12}


class _OutOfEvaluations(Exception):
    pass


def minimise(problem: Problem, settings: TrainConfig, jobs: int = 1) -> Fit:
    """Run the unperturbed start and one perturbed start a seed. The lowest MSE_full wins."""
    seeds = [None, *settings.seeds]
    with progress.task("Training", len(seeds) * settings.max_evaluations) as advance:
        if jobs == 1 or len(seeds) == 1:
            restarts = [run_restart(problem, settings, seed, advance) for seed in seeds]
        else:
            restarts = []
            for restart in mapped(partial(run_restart, problem, settings), seeds, jobs):
                restarts.append(restart)
                advance(settings.max_evaluations)
    best = min(restarts, key=lambda restart: restart.mse_full)
    details = {"best_restart": best.name, "evaluations": sum(len(r.trace) for r in restarts)}
    notes = _notes(problem, restarts, best)
    if settings.kerr != "levin" and "levin" in settings.changed_keys():
        notes = (*notes, f"Unused with train.kerr: {settings.kerr}: train.levin.")
    if response := _branch_response(problem, settings):
        summed = correlation_of(best.circuit.covariance(response))
        bias = float(np.abs(summed - best.circuit.correlation()).max())
        details |= {"kerr": settings.kerr, "branch_sum_error": bias}
        if bias**2 > CONVERGED_MSE:
            notes = (*notes, _bias_note(settings.kerr, bias))
    return Fit(best.circuit, "lbfgs", best.status, details, notes, tuple(restarts))


def run_restart(
    problem: Problem,
    settings: TrainConfig,
    seed: int | None,
    advance: Callable[[float], None] = lambda _: None,
) -> Restart:
    """One run, perturbed unless `seed` is None. Every function evaluation counts to the cap."""
    objective, error = _objective(problem, settings), MeanSquaredError(problem.target)
    is_analytic, cap = settings.gradient == "analytic", settings.max_evaluations
    if settings.init.kind == "informed":
        start = informed_start(problem)
    else:
        start = fixed_start(objective, settings.init.squeezing)
    if seed is not None:
        start = perturbed(objective, start, seed)
    # The informed mesh starts with its angles on their bounds, where they would stick. A range of
    # π holds every mesh, so there they move freely and are folded back at the end.
    free_angles = settings.init.kind == "informed" and problem.allows_every_mesh
    bounds = objective.bounds(free_angles)
    best_vector, best_value = np.clip(start, *bounds.T), np.inf
    trace: list[tuple[float, float]] = []

    def recorded(vector: Floats) -> float | tuple[float, Floats]:
        nonlocal best_vector, best_value
        if len(trace) == cap:
            raise _OutOfEvaluations
        value, correlation, gradient = objective.evaluate(vector, is_analytic)
        trace.append((value, error.value(correlation)))
        if value < best_value:
            best_vector, best_value = vector.copy(), value
        advance(1)
        return value if gradient is None else (value, gradient)

    options = {"maxfun": cap + 1, "maxiter": cap, **(_ANALYTIC_TOLERANCES if is_analytic else {})}
    stopped_by = "no further gain"
    try:
        with threads_for(1):  # always one thread, so that the number of workers changes nothing
            minimize(
                recorded,
                best_vector,
                jac=is_analytic or None,
                method="L-BFGS-B",
                bounds=bounds,
                options=options,
            )
    except _OutOfEvaluations:
        stopped_by = "evaluation cap"
    advance(cap - len(trace))
    if free_angles:
        best_vector = objective.folded(best_vector)
    circuit = objective.circuit(np.clip(best_vector, *objective.bounds().T))
    mse = error.value(circuit.correlation())
    name = settings.init.kind if seed is None else f"seed-{seed}"
    status = "converged" if mse < CONVERGED_MSE else "stalled"
    return Restart(name, circuit, np.array(trace), mse, status, stopped_by)


def _objective(problem: Problem, settings: TrainConfig) -> Objective:
    loss: Loss = MeanSquaredError(problem.target)
    if settings.loss == "mmd":
        loss = MaximumMeanDiscrepancy(problem.target, settings.gamma)
    return Objective(problem, loss, _branch_response(problem, settings))


def _branch_response(problem: Problem, settings: TrainConfig) -> ResponseOfSqueezing | None:
    """None where the closed form serves: `train.kerr: exact`, or a circuit with no Kerr gate."""
    if settings.kerr == "exact" or not problem.kappa.any():
        return None
    make_rule = settings.levin.rule if settings.kerr == "levin" else fourier_rule
    return branch_response(problem.layout, problem.kappa, make_rule, problem.squeezing_bounds[1])


def _bias_note(rule: str, bias: float) -> str:
    return (
        f"The {rule} sum misjudges this circuit's correlations by up to {bias:.2g}; the figures "
        "reported are the true circuit's. Set train.kerr: fourier or exact to train without that."
    )


def _notes(problem: Problem, restarts: list[Restart], best: Restart) -> tuple[str, ...]:
    stalled = [restart.name for restart in restarts if restart.status == "stalled"]
    if best.status == "stalled":
        widen = "" if problem.allows_every_mesh else ", and widen circuit.bounds.beamsplitter to π,"
        return (
            f"Training stalled at an MSE_full of {best.mse_full:.2g} ({best.stopped_by}). "
            f"Set train.method: direct{widen} to solve for the circuit instead.",
        )
    if stalled:
        return (f"{len(stalled)} of {len(restarts)} starts stalled: {', '.join(stalled)}.",)
    return ()
