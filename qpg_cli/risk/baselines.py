"""The classical models that a circuit is shown beside: a normal and a multivariate Student t."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special

from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.optics import Floats
from qpg_cli.optics.normal import elliptical_log_density, mahalanobis, radial_log_density

# At 1 a t has no expected shortfall, and at 1,000 it is a normal.
DEGREES_RANGE = (1.1, 1000.0)
# Of a column's variance: with less left over after the other columns, it is their combination.
_SINGULAR = 1e-12
_LEAST_SHRINKAGE = 1e-6
_COLLAPSED = 1e-5
_NATS_TOLERANCE = 1e-8
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Elliptical:
    """A multivariate t with scatter matrix `factor`·`factor`ᵀ; a normal if `degrees` is infinite.

    `shrinkage` is 0 unless the rows were singular, in which case the likelihood has no maximum
    and every correlation was multiplied by 1 − `shrinkage`.
    """

    location: Floats
    factor: Floats
    degrees: float = math.inf
    shrinkage: float = 0.0
    is_by_moments: bool = False

    @property
    def widths(self) -> Floats:
        """Each column is `location` + width·(a standard t or normal)."""
        return np.hypot.reduce(self.factor, axis=1, initial=0)

    @property
    def excess_kurtosis(self) -> float:
        return 6 / (self.degrees - 4) if self.degrees > 4 else math.inf

    def squared_distances(self, rows: Floats) -> Floats:
        return mahalanobis(rows - self.location, self.factor)[0]

    def log_density(self, rows: Floats) -> Floats:
        """One value a row, for rows of shape (count, N)."""
        return elliptical_log_density(rows - self.location, self.factor, self.degrees)

    def deviations(self, shots: int, rng: np.random.Generator) -> Floats:
        """Samples less `location`, shape (shots, N). Their mirror images are as likely."""
        drawn = rng.standard_normal((shots, len(self.factor))) @ self.factor.T
        if math.isfinite(self.degrees):
            drawn *= np.sqrt(self.degrees / rng.chisquare(self.degrees, (shots, 1)))
        return drawn

    def standard_quantiles(self, probabilities: Floats) -> Floats:
        if math.isinf(self.degrees):
            return special.ndtri(probabilities)
        return special.stdtrit(self.degrees, probabilities)


def fit_normal(rows: Floats, moments: Moments | None = None) -> Elliptical:
    """With the rows' moments, or those given, which are what an exact Gaussian circuit has too."""
    moments = moments or estimate_moments(rows)
    correlation, shrinkage = moments.correlation, 0.0
    if (factor := _factor(correlation)) is None:
        shrinkage = _shrinkage(np.nan_to_num((rows - moments.mean) / moments.deviation))
        factor = linalg.cholesky(
            (1 - shrinkage) * correlation + shrinkage * np.eye(len(correlation)), True
        )
    return Elliptical(moments.mean, moments.deviation[:, None] * factor, shrinkage=shrinkage)


def fit_student(
    rows: Floats, moments: Moments | None = None, is_shrunk: bool = False
) -> Elliptical:
    """By maximum likelihood. Where that has no maximum, by the covariance and the kurtosis.

    With holes or shrunk correlations it keeps the normal's shape, and fits its tail and its width.
    """
    normal = fit_normal(rows, moments)
    widths = normal.widths
    standard = (rows - normal.location) / widths
    shape = Elliptical(np.zeros(len(widths)), normal.factor / widths[:, None])
    steps = 1 if is_shrunk or np.isnan(rows).any() else _MOST_STEPS
    if not normal.shrinkage and (best := _likeliest_student(standard, shape, steps)):
        location, factor = normal.location + widths * best.location, widths[:, None] * best.factor
        return Elliptical(location, factor, best.degrees)
    kurtosis = np.nanmean((standard / np.nanstd(standard, axis=0)) ** 4) - 3
    degrees = 4 + 6 / max(float(kurtosis), 6 / (DEGREES_RANGE[1] - 4))
    factor = normal.factor * math.sqrt(1 - 2 / degrees)
    return Elliptical(normal.location, factor, degrees, normal.shrinkage, is_by_moments=True)


def _likeliest_student(rows: Floats, normal: Elliptical, steps: int) -> Elliptical | None:
    """By turns, the tail and the reweighted moments. None if it collapses onto rows that tie."""
    shape, best, best_score = normal, None, -math.inf
    observed = np.count_nonzero(~np.isnan(rows), axis=1)
    for step in range(1, steps + 1):
        distances = shape.squared_distances(rows)
        degrees, width, radial = _best_tail(distances, observed)
        score = radial - np.log(shape.factor.diagonal()).sum()
        if score < best_score + _NATS_TOLERANCE:
            break
        best, best_score = Elliptical(shape.location, shape.factor * width, degrees), score
        if step == steps:
            break
        weights = 1 / (degrees + distances / width**2)
        weights /= weights.sum()
        location = weights @ rows
        weighted = (rows - location) * np.sqrt(weights)[:, None]
        factor = _factor(weighted.T @ weighted)
        if factor is None or (factor.diagonal() < _COLLAPSED * normal.factor.diagonal()).any():
            return None
        shape = Elliptical(location, factor)
    return best


def _best_tail(distances: Floats, columns: np.ndarray) -> tuple[float, float, float]:
    """The degrees and overall width that suit these squared distances, and the mean log density."""

    def cost(logs: Floats) -> tuple[float, Floats]:
        degrees, variance = np.exp(logs)
        ratios = distances / (variance * degrees)
        pull = np.mean((degrees + columns) * ratios / (1 + ratios) - columns)
        slope = special.digamma((degrees + columns) / 2).mean() - special.digamma(degrees / 2)
        slope = degrees * (slope - np.log1p(ratios).mean()) + pull
        score = radial_log_density(distances / variance, degrees, columns).mean()
        return columns.mean() * logs[1] / 2 - score, -np.array([slope, pull]) / 2

    found = optimize.minimize(
        cost,
        np.log([6, distances.mean() / columns.mean()]),
        jac=True,
        method="L-BFGS-B",
        bounds=[np.log(DEGREES_RANGE), (-12, 3)],
        options={"ftol": 1e-14, "gtol": 1e-8},
    )
    return math.exp(found.x[0]), math.exp(found.x[1] / 2), -found.fun


def _factor(covariance: Floats) -> Floats | None:
    """None where the covariance is singular."""
    try:
        factor = linalg.cholesky(covariance, lower=True)
    except np.linalg.LinAlgError:
        return None
    return factor if (factor.diagonal() ** 2 > _SINGULAR * covariance.diagonal()).all() else None


def _shrinkage(centred: Floats) -> float:
    """Ledoit and Wolf's: the sampling variance of the correlations, over their sum of squares."""
    standard = centred / centred.std(axis=0)
    squares = standard**2
    signal = np.sum((standard.T @ standard / len(centred)) ** 2) - centred.shape[1]
    products = np.mean(squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1))
    return float(np.clip((products - signal) / len(centred) / signal, _LEAST_SHRINKAGE, 1))
