"""The training traces: Figures 8 and 9."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.paper.reproduction.claims import (
    AT_LEAST,
    SAME_MSE,
    Claim,
    Exhibit,
    at_most,
    within,
    within_factor,
)
from qpg_cli.paper.reproduction.experiments import Experiment
from qpg_cli.reporting.fit_figures import convergence_figure
from qpg_cli.training.problem import Restart


def _crossing(runs: Sequence[Restart], level: float, count: int) -> int | None:
    """The evaluations by which `count` of the runs have fallen below `level`, if they ever do."""
    below = [np.flatnonzero(run.trace[:, 1] < level) for run in runs]
    firsts = sorted(int(places[0]) + 1 for places in below if len(places))
    return firsts[count - 1] if len(firsts) >= count else None


def _solved_mse(experiment: Experiment) -> float:
    return correlation_metrics(experiment.target, experiment.solved.correlation())["mse_full"]


def _traces(experiment: Experiment, claims: list[Claim], metrics: dict[str, float]) -> Exhibit:
    runs = experiment.restarts
    traces = {run.name: run.trace[:, 1] for run in runs}
    capped = sum(run.stopped_by == "evaluation cap" for run in runs)
    return Exhibit(
        convergence_figure(traces),
        ("start", "evaluation", "mse_full"),
        [
            (name, evaluation, mse)
            for name, trace in traces.items()
            for evaluation, mse in enumerate(trace.tolist(), 1)
        ],
        claims,
        f"The rows are about the perturbed starts. The cap of "
        f"{experiment.config.train.max_evaluations:,} evaluations stopped {capped} of these "
        f"{len(runs)} runs. Our best is the direct solver, which has no starts and no trace.",
        metrics,
    )


def five_traces(five: Experiment) -> Exhibit:
    runs, best = five.perturbed, _solved_mse(five)
    ends = np.array([run.mse_full for run in runs])
    longest, cost = max(len(run.trace) for run in runs), at_most(1.5)
    claims = [
        Claim("Runs of ten that end under 1e-6", 10, int((ends < 1e-6).sum()), None, AT_LEAST),
        Claim("Final MSE_full, best run", 5.0e-10, ends.min(), best, SAME_MSE),
        Claim("Final MSE_full, median", 4.3e-9, np.median(ends), best, SAME_MSE),
        Claim("Final MSE_full, worst run", 3.0e-8, ends.max(), best, SAME_MSE),
        Claim("Evaluations until nine are under 1e-2", 860, _crossing(runs, 1e-2, 9), None, cost),
        Claim("Evaluations until nine are under 1e-6", 1960, _crossing(runs, 1e-6, 9), None, cost),
        Claim("Evaluations until ten are under 1e-2", 3554, _crossing(runs, 1e-2, 10), None, cost),
        Claim("Evaluations until ten are under 1e-6", 4276, _crossing(runs, 1e-6, 10), None, cost),
        Claim("Evaluations of the longest run", 4600, longest, None, cost),
    ]
    return _traces(five, claims, {"five_median_mse_full": float(np.median(ends))})


def twenty_traces(twenty: Experiment) -> Exhibit:
    runs, best = twenty.perturbed, _solved_mse(twenty)
    starts, ends = [run.trace[0, 1] for run in runs], [run.mse_full for run in runs]
    middle, near = len(runs) // 2 + 1, within_factor(1.5)
    halfway, settled = (_crossing(runs, level, middle) for level in (0.05, 0.01))
    claims = [
        Claim("First MSE_full, lowest", 0.12, min(starts), None, within(0.02)),
        Claim("First MSE_full, highest", 0.15, max(starts), None, within(0.02)),
        Claim("Evaluations to 0.05, median run", 4000, halfway, None, near),
        Claim("Evaluations to 0.01, median run", 10_000, settled, None, near),
        Claim("Plateau of MSE_full, median run", 0.01, np.median(ends), best, at_most()),
        Claim("Plateau of MSE_full, worst run", 0.01, max(ends), best, at_most()),
    ]
    return _traces(twenty, claims, {"twenty_median_mse_full": float(np.median(ends))})
