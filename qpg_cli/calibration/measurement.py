"""A round of shots, reduced to its second moments and compared with a model's."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of

# With fewer, the noise on a correlation, over 0.03, is as large as the errors to be found.
FEWEST_SHOTS = 1000
# The p-value under which shots are taken to differ from a model.
UNLIKELY = 1e-3
# Errors in the angles move light between detectors but hardly change its sum, whereas another
# convention for ħ changes that by a factor of 2 or more.
_MOST_TOTAL_RATIO, _MOST_OWN_RATIO = 1.6, 20
_MOST_OFFSET = 1.0  # in standard deviations; a circuit's mean is 0
_BEYOND_NOISE = 5.0  # standard errors
_BLOCK_VALUES = 2**20
_RAW = (
    "Give homodyne outcomes scaled so that the vacuum has variance 1, as 'sample --units raw' does."
)


@dataclass(frozen=True, eq=False)
class Measurement:
    """`dispersion` is the variance of the covariance's noise, over that of normal shots."""

    shots: int
    covariance: Floats
    dispersion: float
    sha256: str

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)

    @property
    def weight(self) -> float:
        """The number of normal shots that would say as much."""
        return (self.shots - 1) / self.dispersion

    def deviance(self, covariance: Floats) -> float:
        """Twice the log-likelihood that a model loses against the shots' own covariance."""
        ratio = np.linalg.solve(covariance, self.covariance)
        return self.weight * float(ratio.trace() - np.linalg.slogdet(ratio)[1] - len(ratio))


class Agreement(NamedTuple):
    """Of shots with a model. If the model is right, `chi_squared` is near `degrees_of_freedom`,
    and the largest residual of the correlations near `noise_max_residual`."""

    max_residual: float
    noise_max_residual: float
    chi_squared: float
    degrees_of_freedom: float
    p_value: float


def agreement(measured: Measurement, covariance: Floats, fitted: float = 0.0) -> Agreement:
    """`fitted` is the number of parameters that were estimated from these shots."""
    modes, correlation = len(covariance), correlation_of(covariance)
    deviance = measured.deviance(covariance)
    freedom = max(modes * (modes + 1) / 2 - fitted, 1)
    noise = standard_errors(measured, correlation)[np.triu_indices(modes, 1)]
    largest = np.abs(noise * np.random.default_rng(0).standard_normal((99, len(noise))))
    return Agreement(
        float(np.abs(measured.correlation - correlation).max()),
        float(np.median(largest.max(axis=1, initial=0))),
        deviance,
        freedom,
        float(chdtrc(freedom, max(deviance, 0))),
    )


def standard_errors(measured: Measurement, correlation: Floats) -> Floats:
    return (1 - correlation**2) / np.sqrt(measured.weight)


def measure(shots: Floats, assets: Sequence[str], expected: Floats, source: str) -> Measurement:
    """Refuses what cannot be raw outcomes of a chip with about the `expected` covariance."""
    count, modes = shots.shape
    if count < FEWEST_SHOTS:
        raise InputError(
            f"{source} has {count:,} whole shots, and calibration needs at least {FEWEST_SHOTS:,}. "
            "Measure more: a million give correlations to about 0.001."
        )
    blocks = np.array_split(shots, -(-shots.size // _BLOCK_VALUES))
    with np.errstate(over="ignore", invalid="ignore"):
        mean = shots.mean(axis=0, dtype=float)
        covariance = sum((centred := block - mean).T @ centred for block in blocks) / (count - 1)
    _check_units(mean, covariance.diagonal(), expected.diagonal(), count, assets, source)
    values, vectors = np.linalg.eigh(covariance)
    if values[0] < 1e-12 * values[-1]:
        raise InputError(
            f"In {source} the column {assets[np.abs(vectors[:, 0]).argmax()]!r} repeats what "
            "others hold, which no detector's outcomes do. Give each detector's own column."
        )
    whitening = vectors / np.sqrt(values)
    fourth = sum((np.square((block - mean) @ whitening).sum(axis=1) ** 2).sum() for block in blocks)
    dispersion = (fourth / count - modes) / (modes * (modes + 1))  # Mardia's kurtosis, rescaled
    checksum = hashlib.sha256(covariance.astype("<f4").tobytes()).hexdigest()
    return Measurement(count, covariance, float(dispersion), checksum)


def _check_units(
    mean: Floats, variance: Floats, expected: Floats, count: int, assets: Sequence[str], source: str
) -> None:
    ratio = variance.sum() / expected.sum()
    if not 1 / _MOST_TOTAL_RATIO < ratio < _MOST_TOTAL_RATIO:
        raise InputError(
            f"The variance in {source} is {ratio:.3g} times this circuit's, so it is not in raw "
            f"units. {_RAW} If it is, train again with the squeezing and loss that the chip has."
        )
    noise = _BEYOND_NOISE * np.sqrt(2 / count)
    if np.abs(variance - 1).max() < noise and abs(ratio - 1) > noise / np.sqrt(2):
        raise InputError(
            f"Every column of {source} has variance 1, where this circuit's have "
            f"{expected.mean():.3g} on average, so it is in standard units. {_RAW}"
        )
    for asset, offset, own, wanted in zip(assets, mean, variance, expected, strict=True):
        if (
            not 1 / _MOST_OWN_RATIO < own / wanted < _MOST_OWN_RATIO
            or offset**2 > _MOST_OFFSET * own
        ):
            raise InputError(
                f"In {source} the column {asset!r} has mean {offset:.3g} and variance {own:.3g}, "
                f"where raw units give 0 and about {wanted:.3g}. {_RAW}"
            )
