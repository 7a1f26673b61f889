"""The MMD between rows and a circuit, beside a normal, a Student t and a mixture of normals.

Each model's characteristic function is exact, so none is sampled.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from qpg_cli.datasets.moments import Moments
from qpg_cli.evaluation.comparison import ModelComparison, Score
from qpg_cli.evaluation.fourier import even_levels
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.normal import inverse_root
from qpg_cli.risk.baselines import Elliptical
from qpg_cli.training.characteristic import (
    empirical_characteristic,
    filled,
    random_frequencies,
)

_FREQUENCIES = 4096
_SCALE_QUANTILES = 512  # of the chi-square that makes a t from a normal
_COMPONENTS = (2, 3, 5, 8, 12, 16)
_VALIDATION_SHARE = 0.2
_MOST_MIXTURE_VALUES = 10**6
_ROWS_A_COMPONENT = 5


class Mixture(NamedTuple):
    shares: Floats
    components: list[Elliptical]

    def characteristic(self, frequencies: Floats) -> Complexes:
        return np.dot(
            self.shares, [elliptical_characteristic(c, frequencies) for c in self.components]
        )

    def log_density(self, rows: Floats) -> Floats:
        logs = [component.log_density(rows) for component in self.components]
        return special.logsumexp(logs, axis=0, b=self.shares[:, None])


class MmdScore(NamedTuple):
    """`share_of_normal` is NaN where the rows cannot be told from a normal."""

    mmd: float
    share_of_normal: float
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class MmdComparison:
    """`frequencies` act on standardised rows, and `values` holds each model's χ at them."""

    moments: Moments
    frequencies: Floats
    values: dict[str, Complexes]
    mixture: Mixture
    seed: int

    @classmethod
    def of(cls, comparison: ModelComparison, training: Floats) -> "MmdComparison":
        model, baselines = comparison.model, comparison.baselines
        moments, seed = comparison.scoring.moments, comparison.seed
        rng = np.random.default_rng([seed, 4])
        whitening = inverse_root(moments.correlation)
        frequencies = random_frequencies(_FREQUENCIES, len(model.assets), rng) @ whitening
        mixture, in_units = fit_mixture(training, moments, rng), frequencies / moments.deviation
        values = {
            "circuit": model.circuit.characteristic(in_units * model.scale)
            * np.exp(1j * in_units @ model.shift),
            **{name: elliptical_characteristic(each, in_units) for name, each in baselines.items()},
            "mixture": mixture.characteristic(in_units),
        }
        centring = np.exp(-1j * in_units @ moments.mean)
        centred = {name: each * centring for name, each in values.items()}
        return cls(moments, frequencies, centred, mixture, seed)

    def score(self, rows: Floats, is_fresh: bool, others: Score) -> dict[str, MmdScore]:
        """Fresh rows, which no model has seen, have their own sampling noise taken off."""
        standard = filled(rows, self.moments, np.random.default_rng([self.seed, 5]))
        observed = empirical_characteristic(standard, self.frequencies)
        noise = np.mean(1 - np.abs(observed) ** 2) / max(len(rows) - 1, 1) * is_fresh
        found = {
            name: float(np.mean(np.abs(each - observed) ** 2) - noise)
            for name, each in self.values.items()
        }
        normal = found["normal"] if found["normal"] > noise else np.nan
        likelihoods = {name: each["log_likelihood"] for name, each in others.by_model.items()}
        likelihoods["mixture"] = float(self.mixture.log_density(rows).mean())
        return {name: MmdScore(mmd, mmd / normal, likelihoods[name]) for name, mmd in found.items()}


def elliptical_characteristic(model: Elliptical, frequencies: Floats) -> Complexes:
    """A t is a normal whose variance is divided by a chi-square over its degrees."""
    variances, divisors = ((frequencies @ model.factor) ** 2).sum(axis=1), np.ones(1)
    if np.isfinite(model.degrees):
        divisors = special.chdtri(model.degrees, even_levels(_SCALE_QUANTILES)) / model.degrees
    decay = np.exp(-variances[:, None] / (2 * divisors)).mean(axis=1)
    return decay * np.exp(1j * frequencies @ model.location)


def fit_mixture(rows: Floats, moments: Moments, rng: np.random.Generator) -> Mixture:
    """With as many normals as suit a fifth of the rows best, when fitted to the rest."""
    from sklearn.exceptions import ConvergenceWarning  # late: it takes a second
    from sklearn.mixture import GaussianMixture

    some = rng.permutation(rows)[: _MOST_MIXTURE_VALUES // rows.shape[1]]
    whitening = inverse_root(moments.correlation)
    whitened, seed = filled(some, moments, rng) @ whitening, int(rng.integers(2**31))
    validation, rest = np.split(whitened, [int(len(some) * _VALIDATION_SHARE)])

    def fitted(count: int, values: Floats) -> GaussianMixture:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return GaussianMixture(count, tol=2e-4, reg_covar=1e-3, random_state=seed).fit(values)

    scores: dict[int, float] = {}
    for count in (count for count in _COMPONENTS if count * _ROWS_A_COMPONENT <= len(rest)):
        scores[count] = fitted(count, rest).score(validation)
        if max(scores, key=scores.__getitem__) not in list(scores)[-2:]:
            break
    best = fitted(max(scores, key=scores.__getitem__, default=1), whitened)
    colouring = np.linalg.inv(whitening)
    factors = moments.deviation[:, None] * np.linalg.cholesky(
        colouring @ best.covariances_ @ colouring
    )
    locations = moments.mean + moments.deviation * (best.means_ @ colouring)
    return Mixture(best.weights_, list(map(Elliptical, locations, factors)))
