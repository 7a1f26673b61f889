"""A model's risk figures with no samples, by Fourier inversion.

Single assets, and a portfolio of values, are linear in the outputs and so exact. A portfolio of
simple returns is not. Given the weighted sum of the log returns, what is left of each asset is
small; its conditional mean and variance come from χ's derivatives, and it is taken as normal.
"""

from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.evaluation import fourier
from qpg_cli.evaluation.fourier import PairDistribution
from qpg_cli.evaluation.statistics import JOINT_NAMES, ScoringSetup, Statistics, risk_statistics
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.shortfall import LEVELS, TailRisk, outcomes

_DIFFERENCE_STEP = 0.02  # of the frequency, in a residual's own deviations
_LEAST_DENSITY = 1e-5  # conditional moments are ratios, and further out they are held constant
_NOISE_NODES = 7
# Budgets of pairs times modes: of pairs' densities, and of their differences' distributions.
_PAIR_WORK, _FEWEST_PAIRS, _GAP_WORK = 300, 4, 5000


class Distribution(NamedTuple):
    """Gains in rising order, and the probability of each."""

    gains: Floats
    masses: Floats

    @classmethod
    def of(cls, gains: Floats, masses: Floats) -> "Distribution":
        order = np.argsort(gains, axis=None)
        return cls(gains.ravel()[order], masses.ravel()[order])

    def quantiles(self, probabilities: Floats) -> Floats:
        return np.interp(probabilities, self.masses.cumsum() - self.masses / 2, self.gains)

    def risk(self) -> Floats:
        """Shape (2, levels): VaR, then expected shortfall."""
        tails = 1 - np.array(LEVELS)
        summed = np.interp(tails, self.masses.cumsum(), (self.masses * self.gains).cumsum())
        return -np.array([self.quantiles(tails), summed / tails])


class FourierFigures(NamedTuple):
    """`distributions` are the portfolio's and then each asset's. What χ cannot give is NaN."""

    figures: Statistics
    errors: Statistics
    gaps: Floats
    distributions: list[Distribution]


def fourier_figures(model: Model, scoring: ScoringSetup) -> FourierFigures:
    marginals, deviations = fourier.marginals(model.circuit), model.scale * model.raw_deviation
    portfolio, unspread = portfolio_distributions(model, scoring.weights)
    distributions = [portfolio] + [
        Distribution(outcomes(mean + deviation * each.points, model.is_of_returns), each.masses)
        for each, mean, deviation in zip(marginals, model.mean, deviations, strict=True)
    ]
    risks = np.stack([each.risk() for each in distributions], axis=-1)
    risk_errors = np.zeros_like(risks)
    risk_errors[..., 0] = np.abs(risks[..., 0] - unspread.risk())
    figures, errors = (risk_statistics(TailRisk(*each)) for each in (risks, risk_errors))
    for name, power, normal in (("skewness", 3, 0), ("excess_kurtosis", 4, 3)):
        shapes = np.array([each.masses @ each.points**power for each in marginals]) - normal
        figures[name], errors[name] = np.append(shapes.mean(), shapes), np.zeros(len(shapes) + 1)
    if scoring.has_pairs:
        for name, (value, error) in zip(
            JOINT_NAMES, [*_joint_tails(model, scoring), (np.nan,) * 2], strict=True
        ):
            figures[name], errors[name] = np.array([value]), np.array([error])
    return FourierFigures(figures, errors, _gaps(model, scoring), distributions)


def portfolio_distributions(model: Model, weights: Floats) -> tuple[Distribution, Distribution]:
    """The portfolio's gain; and its mean given the weighted sum, to show the normal's effect."""
    characteristic, correlation = (
        fourier.standard_characteristic(model.circuit),
        model.circuit.correlation(),
    )
    deviations = model.scale * model.raw_deviation
    width = fourier.widths(model.circuit, weights * deviations)
    direction = weights * deviations / width
    total = fourier.projections(model.circuit, direction[None])[0]
    if not model.is_of_returns:
        exact = Distribution(weights @ model.mean + width * total.points, total.masses)
        return exact, exact
    held, slopes = np.flatnonzero(weights), correlation @ direction
    residuals = (np.eye(len(weights)) - np.outer(slopes, direction))[held]
    covariance = residuals @ correlation @ residuals.T
    spreads = np.sqrt(covariance.diagonal().clip(1e-12))
    along, density = np.outer(total.frequencies, direction), total.density
    is_known = density > _LEAST_DENSITY
    means, variances = np.empty((2, len(held), len(density)))
    for index in progress.track(range(len(held)), "Inverting the portfolio"):
        step = _DIFFERENCE_STEP * residuals[index] / spreads[index]
        ahead, behind = np.split(characteristic(np.vstack([along + step, along - step])), 2)
        first = (ahead - behind) / (2j * _DIFFERENCE_STEP)
        second = (2 * total.values - ahead - behind) / _DIFFERENCE_STEP**2
        mean, square = total.inverted(np.array([first, second]))[:, is_known] / density[is_known]
        for table, known in ((means, mean), (variances, (square - mean**2).clip(0))):
            table[index] = np.interp(total.points, total.points[is_known], known)
    scales = (deviations[held] * spreads)[:, None]
    logs = (model.mean + deviations * slopes * total.points[:, None]).T[held] + scales * means
    widths, among = scales * np.sqrt(variances), covariance / np.outer(spreads, spreads)
    worth = weights[held, None] * np.exp(logs + widths**2 / 2)
    gains = worth.sum(axis=0) - weights.sum()
    variance = sum(
        ((among**n @ (worth * widths**n)) * worth * widths**n).sum(axis=0) / n for n in (1, 2)
    )
    nodes, shares = np.polynomial.hermite_e.hermegauss(_NOISE_NODES)
    spread = gains + np.outer(nodes, np.sqrt(np.clip(variance, 0, None)))
    masses = np.outer(shares / shares.sum(), total.masses)
    return Distribution.of(spread, masses), Distribution.of(gains, total.masses)


def _joint_tails(model: Model, scoring: ScoringSetup) -> list[tuple[float, float]]:
    """The mean over pairs and its error. Of many pairs, a few span the range of correlations."""
    circuit, total = model.circuit, scoring.pairs.shape[1]
    count = min(total, max(_FEWEST_PAIRS, _PAIR_WORK // circuit.modes))
    order = np.argsort(circuit.correlation()[tuple(scoring.pairs)])
    pairs = scoring.pairs.T[order[(fourier.even_levels(count) * total).astype(int)]]
    thresholds = (scoring.thresholds - model.mean) / (model.scale * model.raw_deviation)
    found = []
    for pair in progress.track(list(pairs), "Inverting pairs"):
        distribution = PairDistribution.of(circuit, *pair)
        found.append([distribution.both_below(*level[pair]) for level in thresholds])
    errors = np.std(found, axis=0) * np.sqrt((1 - count / total) / count)
    return list(zip(np.mean(found, axis=0), errors, strict=True))


def _gaps(model: Model, scoring: ScoringSetup) -> Floats:
    """As `ScoringSetup.gaps`, where the pairs are few enough."""
    gaps, circuit = np.full(scoring.pairs.shape, np.nan), model.circuit
    if scoring.pairs.shape[1] * circuit.modes > _GAP_WORK:
        return gaps
    axes = np.diag(model.scale * model.raw_deviation / scoring.moments.deviation)
    differences = axes[scoring.pairs[0]] - axes[scoring.pairs[1]]
    centres = np.subtract(*scoring.standardised(model.mean)[scoring.pairs])
    widths = fourier.widths(circuit, differences)
    for index, gap in enumerate(fourier.projections(circuit, differences)):
        sizes = np.abs(centres[index] + widths[index] * gap.points)
        gaps[:, index] = gap.masses @ np.sqrt(sizes), gap.masses @ sizes
    return gaps
