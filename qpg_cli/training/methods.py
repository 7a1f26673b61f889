"""From settings and a target to a fitted circuit, by whichever method the settings name."""

from dataclasses import replace

from qpg_cli.config.schema import Config
from qpg_cli.optics import Floats
from qpg_cli.training.problem import Fit, Problem


def problem_for(config: Config, target: Floats) -> Problem:
    circuit, modes = config.circuit, len(target)
    return Problem(
        target,
        circuit.ansatz,
        circuit.per_mode("kappa", modes),
        circuit.per_mode("transmission", modes),
        circuit.squeezing_bounds(),
        circuit.bounds.beamsplitter,
    )


def method_name(config: Config) -> str:
    return "likelihood" if config.circuit.ansatz == "tails" else config.train.method


def fit_circuit(config: Config, target: Floats, observations: Floats | None, jobs: int = 1) -> Fit:
    """`observations` are the training rows behind the target, where there are any."""
    problem = problem_for(config, target)
    # Each method is imported late, so that a run pays only for its own.
    if config.circuit.ansatz == "tails":
        from qpg_cli.families.driven.fit import fit_tails

        return _noting_unused(
            fit_tails(problem, observations, config.circuit.kappa is None), config
        )
    if config.train.method == "lbfgs":
        from qpg_cli.training.lbfgs import minimise

        return minimise(problem, config.train, jobs)
    from qpg_cli.training.direct import solve

    return _noting_unused(solve(problem), config)


def _noting_unused(fit: Fit, config: Config) -> Fit:
    unused = [f"train.{key}" for key in config.train.changed_keys()]
    if not unused:
        return fit
    note = f"Unused by the {method_name(config)} method: {', '.join(unused)}."
    return replace(fit, notes=(*fit.notes, note), details=fit.details | {"unused": unused})
