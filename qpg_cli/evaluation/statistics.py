"""What every risk figure is measured with. It is fixed by the training rows and no others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qpg_cli.datasets.moments import Moments, estimate_moments, impute
from qpg_cli.optics import Floats
from qpg_cli.risk.portfolio import are_shares
from qpg_cli.risk.shortfall import LEVELS, TailRisk, outcomes, tail_risk

# Statistics by name. Each is one overall number, then one number an asset where it has them.
Statistics = dict[str, Floats]

# As in keys and as in text: "975" and "97.5%".
LEVEL_NAMES = {f"{100 * level:g}".replace(".", ""): f"{100 * level:g}%" for level in LEVELS}
JOINT_NAMES = ("joint_lower_tail_5", "joint_lower_tail_1", "crash_frequency")
_TAIL_PROBABILITIES = (0.05, 0.01)
# Pairs grow as N², and a fixed choice of this many measures their mean well enough.
MOST_PAIRS = 2000
_BLOCK_VALUES = 2**16
# With less of its risk observed, a portfolio's return would be mostly a guess.
_LEAST_OBSERVED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ScoringSetup:
    """`thresholds`, shape (2, N), are the 5% and 1% quantiles. `pairs` has shape (2, count)."""

    are_log_returns: bool
    weights: Floats
    moments: Moments
    thresholds: Floats
    pairs: np.ndarray

    @classmethod
    def of(
        cls,
        training: Floats,
        are_log_returns: bool,
        weights: Floats,
        moments: Moments | None = None,
    ) -> "ScoringSetup":
        pairs = np.array(np.triu_indices(training.shape[1], 1))
        if pairs.shape[1] > MOST_PAIRS:
            pairs = np.random.default_rng(0).choice(pairs, MOST_PAIRS, replace=False, axis=1)
        thresholds = np.nanquantile(training, _TAIL_PROBABILITIES, axis=0)
        return cls(
            are_log_returns, weights, moments or estimate_moments(training), thresholds, pairs
        )

    @property
    def has_pairs(self) -> bool:
        return bool(self.pairs.size)

    @property
    def are_losses_fractions(self) -> bool:
        return self.are_log_returns and are_shares(self.weights)

    def standardised(self, rows: Floats) -> Floats:
        return (rows - self.moments.mean) / self.moments.deviation

    def portfolio(self, rows: Floats) -> Floats:
        """A missing asset moves as the others lead one to expect, so a hole cannot hide a crash."""
        held = np.flatnonzero(self.weights)
        if not np.isnan(rows.sum()):
            return outcomes(rows, self.are_log_returns) @ self.weights
        filled = impute(rows, self.moments).rows[:, held]
        exposure = np.abs(self.weights) * self.moments.deviation
        is_known = ~np.isnan(rows) @ exposure >= _LEAST_OBSERVED_SHARE * exposure.sum()
        return np.where(
            is_known, outcomes(filled, self.are_log_returns) @ self.weights[held], np.nan
        )

    def gains(self, rows: Floats) -> Floats:
        """Shape (rows, 1 + N): the portfolio's, then each asset's."""
        return np.column_stack([self.portfolio(rows), outcomes(rows, self.are_log_returns)])

    def joint_events(self, rows: Floats) -> dict[str, Floats]:
        """For each row: the share of pairs that are both under the 5% thresholds, the same at 1%,
        and whether more than half of the assets are under the 5% thresholds.
        """
        if not self.has_pairs:
            return {}
        assets = np.count_nonzero(~np.isnan(rows), axis=1)
        assets = np.where(assets > 1, assets, np.nan)
        under = [np.count_nonzero(rows < threshold, axis=1) for threshold in self.thresholds]
        shares = [count * (count - 1.0) / (assets * (assets - 1)) for count in under]
        return dict(
            zip(JOINT_NAMES, [*shares, np.sign(under[0] - assets / 2).clip(0)], strict=True)
        )

    def gaps(self, rows: Floats) -> Floats:
        """Shape (2, pairs): the means of |z_i − z_j|^½ and of |z_i − z_j|, for standardised z."""
        columns = np.array(self.standardised(rows).T, order="C")
        gaps = np.empty((2, self.pairs.shape[1]))
        step = max(1, _BLOCK_VALUES // len(rows))
        mean: Callable[..., Floats] = observed_mean if np.isnan(columns.sum()) else np.mean
        for start in range(0, gaps.shape[1], step):
            first, second = self.pairs[:, start : start + step]
            gap = np.abs(columns[first] - columns[second])
            gaps[:, start : start + step] = mean(np.sqrt(gap), axis=1), mean(gap, axis=1)
        return gaps


def observed_mean(values: Floats, axis: int = 0, shares: Floats | None = None) -> Floats:
    """Over what is not NaN, and quietly NaN where nothing is. `shares` weigh the rows."""
    is_seen, filled = ~np.isnan(values), np.where(np.isnan(values), 0, values)
    with np.errstate(invalid="ignore"):
        if shares is None:
            return filled.sum(axis=axis) / is_seen.sum(axis=axis)
        return shares @ filled if is_seen.all() else (shares @ filled) / (shares @ is_seen)


def variogram_score(observed_gaps: Floats, model_gaps: Floats) -> float:
    """Of order ½: the mean over rows and pairs of (|z_i − z_j|^½ − the model's mean of it)²."""
    root, square = observed_gaps
    return float(observed_mean(square - 2 * root * model_gaps[0] + model_gaps[0] ** 2))


def risk_statistics(risk: TailRisk) -> Statistics:
    return {
        f"{measure}_{name}": values[index]
        for measure, values in risk._asdict().items()
        for index, name in enumerate(LEVEL_NAMES)
    }


def shape_statistics(rows: Floats, shares: Floats) -> Statistics:
    """Skewness and excess kurtosis, with rows weighted by `shares` of shape (…, rows).

    The overall figure is the mean over assets. A constant column gives NaN.
    """
    is_seen = ~np.isnan(rows)
    centred = np.where(is_seen, rows - observed_mean(rows), 0)
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    squares, seen = centred * centred, 1 if is_seen.all() else np.maximum(shares @ is_seen, 1e-300)
    powers = (centred, squares, squares * centred, squares * squares)
    first, second, third, fourth = (shares @ power / seen for power in powers)
    variance = second - first**2
    is_constant = np.fmax.reduce(rows) == np.fmin.reduce(rows)
    variance[(variance <= 1e-12 * second) | is_constant] = np.nan
    skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
    kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
    return {
        name: np.concatenate([each.mean(axis=-1, keepdims=True), each], axis=-1)
        for name, each in (("skewness", skewness), ("excess_kurtosis", kurtosis - 3))
    }


def sample_statistics(rows: Floats, scoring: ScoringSetup) -> Statistics:
    """Of data or of samples alike."""
    shapes = shape_statistics(rows, np.full(len(rows), 1 / len(rows)))
    return (
        risk_statistics(tail_risk(scoring.gains(rows))) | shapes | joint_statistics(rows, scoring)
    )


def joint_statistics(rows: Floats, scoring: ScoringSetup) -> Statistics:
    events = scoring.joint_events(rows)
    return {name: observed_mean(by_row[:, None]) for name, by_row in events.items()}
