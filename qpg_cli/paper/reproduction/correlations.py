"""The fitted correlation matrices: Figures 3 and 5, and Table III."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.paper.reproduction.claims import (
    EQUAL,
    SAME_MSE,
    Claim,
    Exhibit,
    at_most,
    within,
    within_share,
)
from qpg_cli.paper.reproduction.experiments import Experiment
from qpg_cli.paper.reproduction.figures import table_figure
from qpg_cli.reporting.content import Cell, Table
from qpg_cli.reporting.fit_figures import correlation_figure

# Table III: the mean percentage of pairs in each bin, and its spread over five starts.
_PUBLISHED_BINS = ((58.5, 2.1), (27.7, 1.6), (13.1, 2.1), (0.7, 0.7))
_SIGN_SPREAD = 0.9


def _scores(experiment: Experiment) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fixed start's metrics, and the direct solver's."""
    return (
        correlation_metrics(experiment.target, experiment.fixed.circuit.correlation()),
        correlation_metrics(experiment.target, experiment.solved.correlation()),
    )


def _matrices(experiment: Experiment, name: str, claims: list[Claim]) -> Exhibit:
    assets, target = experiment.dataset.assets, experiment.target
    generated = experiment.fixed.circuit.correlation()
    fixed, best = _scores(experiment)
    return Exhibit(
        correlation_figure(target, generated, assets),
        ("asset", "other_asset", "target", "generated", "residual"),
        [
            (assets[i], assets[j], value, generated.item(i, j), value - generated.item(i, j))
            for (i, j), value in np.ndenumerate(target)
        ],
        claims,
        "The run from the fixed start. Our best is the direct solver, on the same ansatz and "
        f"bounds; it uses {experiment.solved.squeezing_db:.1f} dB of squeezing.",
        {f"{name}_mse_full": fixed["mse_full"], f"{name}_best_mse_full": best["mse_full"]},
    )


def five_matrices(five: Experiment) -> Exhibit:
    fixed, best = _scores(five)
    mse, residual, signs = (
        (fixed[key], best[key]) for key in ("mse_full", "max_residual", "sign_agreement")
    )
    summed = five.through_levin_sum().mse_full
    claims = [
        Claim("MSE_full, fixed start", 3.7e-10, *mse, SAME_MSE),
        Claim("The same, trained through Levin's sum", 3.7e-10, summed, mse[1], SAME_MSE),
        Claim("Largest residual", 4.1e-5, *residual, at_most(1.5)),
        Claim("Share of signs right", 1, *signs, EQUAL),
    ]
    return _matrices(five, "five", claims)


def twenty_matrices(twenty: Experiment) -> Exhibit:
    fixed, best = (score["max_residual"] for score in _scores(twenty))
    claim = Claim("Largest residual, from the colour scale", 0.36, fixed, best, within_share(0.25))
    return _matrices(twenty, "twenty", [claim])


def residual_table(twenty: Experiment) -> Exhibit:
    runs = [correlation_metrics(twenty.target, r.circuit.correlation()) for r in twenty.perturbed]
    best = _scores(twenty)[1]
    bins = best["residual_bins"]
    names = [f"[{row['from']:g}, {row['to']:g})" for row in bins]
    pairs = np.array([[row["pairs"] for row in run["residual_bins"]] for run in runs])
    shares = 100 * pairs / pairs[0].sum()
    mean, spread = shares.mean(axis=0), shares.std(axis=0, ddof=1)
    rows: list[Any] = list(zip(names, pairs.mean(axis=0), mean, spread, mean.cumsum(), strict=True))
    shown: list[list[Cell]] = [
        [name, f"{count:.0f}", f"{share:.1f}% ± {deviation:.1f}%", f"{total:.1f}%"]
        for name, count, share, deviation, total in rows
    ]
    solved = [100 * row["fraction"] for row in bins]
    claims = [
        Claim(f"% of pairs with |ΔC| in {name}", theirs, ours, exact, within(2 * margin))
        for name, (theirs, margin), ours, exact in zip(
            names, _PUBLISHED_BINS, mean, solved, strict=False
        )
    ]
    largest = max(run["max_residual"] for run in runs)
    claims += [
        Claim("% of pairs under 0.1", 86.2, mean[:2].sum(), sum(solved[:2]), within(4.2)),
        Claim("Largest residual of any run", 0.5, largest, best["max_residual"], at_most()),
        *_sign_claims([100 * run["sign_agreement"] for run in runs], 100 * best["sign_agreement"]),
    ]
    return Exhibit(
        table_figure(Table("", ("Residual |ΔC|", "Pairs (mean)", "Fraction", "Cumulative"), shown)),
        ("residual", "pairs_mean", "percent_mean", "percent_deviation", "percent_cumulative"),
        rows,
        claims,
        f"Means over the {len(runs)} perturbed starts. Tolerances are twice the paper's own spread "
        "between starts. Calling every correlation positive gets "
        f"{best['sign_agreement_always_positive']:.1%} of the signs right.",
    )


def _sign_claims(percentages: list[float], best: float) -> list[Claim]:
    published: list[tuple[str, float, Callable[[list[float]], Any]]] = [
        ("mean", 93.8, np.mean),
        ("worst run", 92.6, min),
        ("best run", 94.7, max),
    ]
    return [
        Claim(f"% of signs right, {name}", theirs, of(percentages), best, within(2 * _SIGN_SPREAD))
        for name, theirs, of in published
    ]
