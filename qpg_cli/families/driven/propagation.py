"""The density of rows with holes, by expectation propagation (Minka, 2001).

The missing cells leave the sources free in a subspace, y = y₀ + B·z. Given the shared drive's
level, each source's density is replaced by a normal, chosen so that the integrand over z has the
same mean and variance in that source with either. The integral is then a normal one, times a
correction for each source. The cost grows as the cube of the number of holes, and no faster.
"""

import numpy as np

from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.optics import Floats
from qpg_cli.optics.normal_mixture import Components, log_sum

_SWEEPS = 4
_DAMPING = 0.8
# Levels this many nats under a row's likeliest are left out.
_NEGLIGIBLE = 9.0
# With many holes among many assets, only a row's few likeliest levels are affordable, or matter.
_FEWEST_LEVELS, _PRODUCTS_A_ROW = 3, 2e6
_BLOCK_VALUES = 2**14
_MOST_LEVERAGE = 1 - 1e-6


def propagated_log_density(
    sources: ModulatedSources, positions: Floats, free: np.ndarray
) -> Floats:
    """log ∫ p(y₀ + B·z) dz, for rows y₀ of `positions` and B of shape (rows, N, holes)."""
    _, modes, holes = free.shape
    deviations = np.sqrt(sources.variances)
    basis, triangle = np.linalg.qr(free / deviations[:, None])
    standard = ((positions - sources.means) / deviations)[..., None]
    nearest = sources.means + deviations * (standard - basis @ (basis.mT @ standard))[..., 0]
    # Levels are ranked by the sources that the observed cells pin down.
    ranking = sources.log_joint(nearest, 1 - (basis**2).sum(axis=2))
    most = min(max(_FEWEST_LEVELS, int(_PRODUCTS_A_ROW / (modes * holes**2))), len(ranking))
    least = np.maximum(ranking.max(axis=0) - _NEGLIGIBLE - holes, np.sort(ranking, axis=0)[-most])
    level, row = np.nonzero(ranking >= least)
    joint, basis = np.full(ranking.shape, -np.inf), basis * deviations[:, None]
    weights, means, variances = sources.given_level
    for part in np.array_split(np.arange(len(row)), -(-len(row) * modes // _BLOCK_VALUES)):
        chosen = Components(weights, means[:, level[part]].T, variances[:, level[part]].T)
        joint[level[part], row[part]] = _log_integral(chosen, nearest[row[part]], basis[row[part]])
    volume = np.log(np.abs(triangle.diagonal(axis1=1, axis2=2))).sum(axis=1)
    return log_sum(joint + sources.log_probabilities[:, None]) - volume


def _log_integral(mixtures: Components, start: Floats, free: Floats) -> Floats:
    """For means and variances of shape (normals, integrals, N)."""
    weights, variances = mixtures.weights[:, None, None], np.ascontiguousarray(mixtures.variances)
    means = np.ascontiguousarray(mixtures.means - start)
    # Positions count from `start`. Each stand-in normal has a precision and a centre.
    precision, centre = 1 / (weights * variances).sum(axis=0), (weights * means).sum(axis=0)
    for _ in range(_SWEEPS):
        curvature = free.mT @ (precision[..., None] * free)
        gain = free @ np.linalg.inv(curvature)
        spread = np.vecdot(gain, free)
        mean = (gain @ (free.mT @ (precision * centre)[..., None]))[..., 0]
        # What all the other sources say of this one, and this one's true density against that.
        other_variance = spread / (1 - np.minimum(spread * precision, _MOST_LEVERAGE))
        other_mean = mean + other_variance * precision * (mean - centre)
        inverse, gaps = 1 / (variances + other_variance), means - other_mean
        slopes = gaps * inverse
        shares = np.log(weights) + (np.log(inverse) - gaps * slopes) / 2
        true = log_sum(shares)
        shares /= shares.sum(axis=0)
        widened = 1 + other_variance * precision
        stand_in = -(np.log(widened) + precision * (other_mean - centre) ** 2 / widened) / 2
        each = true - stand_in - precision * (mean - centre) ** 2 / 2
        total = each.sum(axis=1) - np.linalg.slogdet(curvature)[1] / 2
        slope = (shares * slopes).sum(axis=0)
        bend = (shares * (inverse - (slopes - slope) ** 2)).sum(axis=0)
        bend = np.maximum(bend, inverse.min(axis=0))  # a stand-in must stay a proper normal
        update = _DAMPING / (1 / bend - other_variance)
        pull = (1 - _DAMPING) * precision * centre + update * (other_mean + slope / bend)
        precision = (1 - _DAMPING) * precision + update
        centre = pull / precision
    return total - (free.shape[1] - free.shape[2]) * np.log(2 * np.pi) / 2
