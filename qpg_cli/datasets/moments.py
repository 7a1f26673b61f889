"""The mean, deviation and correlation of rows in which any cell may be missing (NaN)."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.datasets.missing_cells import Holes, conditional_normal, holes_of
from qpg_cli.datasets.shrinkage import shrunk_correlation
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of

_TOLERANCE = 3e-4  # in standard units: far below any sampling error
_MOST_CYCLES = 40
# A leap may raise the deviance by this much, which no test of the rows could notice.
_DEVIANCE_SLACK = 2.0
_LEAP_FACTOR = 4


@dataclass(frozen=True, eq=False)
class Moments:
    """`deviation` divides by n - 1."""

    mean: Floats
    deviation: Floats
    correlation: Floats


@dataclass(frozen=True, eq=False)
class Imputation:
    """`rows` has each missing cell's conditional mean, in the data's units.

    `blocks` pairs each group of holes with its conditional covariances, in standard units.
    """

    rows: Floats
    blocks: list[tuple[Holes, Floats]]


def estimate_moments(rows: Floats, shrunk: bool = False) -> Moments:
    """The sample's moments; with holes, a normal's by EM, which leaves whole columns their own.

    >>> rows = np.array([[1.0, 2.0], [2.0, np.nan], [3.0, 5.0], [6.0, 6.0]])
    >>> estimate_moments(rows).mean[0].item()
    3.0
    """
    is_missing = np.isnan(rows)
    # A power of two changes no digit, and keeps squares finite at any scale.
    exponent = np.frexp(np.nanmax(np.abs(rows), axis=0))[1]
    rows = np.ldexp(np.ascontiguousarray(rows), -exponent)
    if is_missing.any():
        rows = rows[~is_missing.all(axis=1)]
        centre, spread = np.nanmean(rows, axis=0), _positive(np.nanstd(rows, axis=0))
        mean, covariance = _expectation_maximisation((rows - centre) / spread)
        mean, correlation = centre + spread * mean, correlation_of(covariance)
        deviation = spread * np.sqrt(covariance.diagonal() * len(rows) / (len(rows) - 1))
    else:
        mean, deviation = rows.mean(axis=0), rows.std(axis=0, ddof=1)
        centred = (rows - mean) / np.abs(rows - mean).max(axis=0)
        correlation = correlation_of(centred.T @ centred)
    if shrunk:
        correlation = shrunk_correlation((rows - mean) / deviation, correlation)
    return Moments(np.ldexp(mean, exponent), np.ldexp(deviation, exponent), correlation)


def impute(rows: Floats, moments: Moments) -> Imputation:
    """The missing cells given the rest of their rows, under a normal with these moments."""
    is_missing = np.isnan(rows)
    if not is_missing.any():
        return Imputation(rows, [])
    standard, holes = (rows - moments.mean) / moments.deviation, holes_of(is_missing)
    filled, covariances = conditional_normal(standard, moments.correlation, holes, _ridge(rows))
    filled = np.where(is_missing, moments.mean + moments.deviation * filled, rows)
    return Imputation(filled, list(zip(holes, covariances, strict=True)))


def _positive(spread: Floats) -> Floats:
    return np.where(spread > 0, spread, 1)


def _ridge(rows: Floats) -> float:
    """Worth N rows to an asset with no more than N of its own, and fading as it has more."""
    count, assets = rows.shape
    fewest = max(int((~np.isnan(rows)).sum(axis=0).min()), assets)
    return max(assets**2 / (max(count, assets) * fewest), 1e-8)


def _expectation_maximisation(rows: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of standardised rows.

    Plain EM crawls when an asset lacks most rows, so each pair of steps is extrapolated (SQUAREM:
    Varadhan and Roland, 2008). A leap that makes the rows less likely is taken back: unchecked,
    leaps diverge when two assets barely overlap. A state is the covariance, then a row of means.
    """
    count, assets = rows.shape
    is_missing, ridge, filled = np.isnan(rows), _ridge(rows), np.nan_to_num(rows)
    holes, holed = holes_of(is_missing), np.flatnonzero(is_missing.any(axis=0))
    products = filled.T @ filled

    def step(state: Floats) -> tuple[Floats, float]:
        """The next state, and −2 times this one's log-likelihood, up to a constant."""
        centred, covariances = conditional_normal(rows - state[-1], state[:-1], holes, ridge)
        np.copyto(filled, centred + state[-1], where=is_missing)
        products[holed] = (filled if len(holed) == assets else filled[:, holed]).T @ filled
        products[:, holed] = products[holed].T
        mean, precision = filled.mean(axis=0), np.linalg.inv(state[:-1] + ridge * np.eye(assets))
        scatter, gap = products - count * np.outer(mean, mean), mean - state[-1]
        deviance = np.vdot(precision, scatter + count * np.outer(gap, gap))
        deviance -= count * np.linalg.slogdet(precision)[1]
        for group, covariance in zip(holes, covariances, strict=True):
            np.add.at(scatter, group.pairs, covariance * group.rows.shape[1])
            deviance += group.rows.shape[1] * np.linalg.slogdet(precision[group.pairs])[1].sum()
        return np.vstack([scatter / count, mean]), float(deviance)

    # The start keeps each pair's own correlation, as near as a valid matrix can.
    is_seen = (~is_missing).astype(float)
    pairwise = products / np.maximum(is_seen.T @ is_seen, 1)
    state = _semidefinite(np.vstack([pairwise.clip(-1, 1), np.zeros(assets)]))
    # A step covers about as much of the remaining way as the share of rows that were seen.
    smallest_step = _TOLERANCE * is_seen.mean(axis=0).min()
    longest = float(count)  # EM is no slower than this, even for an asset with one row
    for _ in range(_MOST_CYCLES):
        first, deviance = step(state)
        change = first - state
        if np.abs(change).max() < smallest_step:
            break
        second = step(first)[0]
        bend = second - first - change
        leap = np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300), 1, longest)
        state, reached = step(_semidefinite(state + 2 * leap * change + leap**2 * bend))
        if reached > deviance + _DEVIANCE_SLACK:
            state, longest = second, max(1, leap / _LEAP_FACTOR)
        elif leap == longest:
            longest = min(longest * _LEAP_FACTOR, count)
    else:
        first = state
    return first[-1], (first[:-1] + first[:-1].T) / 2


def _semidefinite(state: Floats) -> Floats:
    """Negative eigenvalues are mirrored. At zero, EM would take them for exact relations."""
    values, vectors = np.linalg.eigh(state[:-1])
    return np.vstack([(vectors * np.abs(values)) @ vectors.T, state[-1]])
