"""The density of a row's observed cells, by integrating the whole density over the missing ones."""

from collections.abc import Callable

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.normal import rows_by_pattern
from qpg_cli.optics.normal_mixture import log_sum

_LINE_NODES, _SOBOL_NODES = 64, 256
# On a line, nodes are even within this many conditional deviations, and then spread to the reach.
_CORE, _REACH = 0.7, 60.0
_DEGREES = 3
_BLOCK_VALUES = 2**20


def integrated_log_density(
    whole: Callable[[Floats], Floats], outcomes: Floats, mean: Floats, covariance: Floats
) -> Floats:
    """`whole` is the log density of complete rows, and has this mean and covariance.

    The nodes are fixed, and lie about a normal's guess at the missing cells. One missing cell is
    integrated to about 1e-4 nats, and a few to about 0.02 on a usual row.
    """
    is_missing, logs = np.isnan(outcomes), np.zeros(len(outcomes))
    if not is_missing.any():
        return whole(outcomes)
    if (is_whole := ~is_missing.any(axis=1)).any():
        logs[is_whole] = whole(outcomes[is_whole])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    patterns = [rows for rows in rows_by_pattern(is_missing) if not is_missing[rows[0]].all()]
    for rows in progress.track(patterns, "Integrating over missing cells"):
        holes = is_missing[rows[0]]
        basis, triangle = np.linalg.qr(whitening[:, holes])
        steps = np.linalg.inv(triangle).T
        nodes, log_weights = _nodes(len(steps))
        for part in np.array_split(rows, -(-len(rows) * len(nodes) * len(mean) // _BLOCK_VALUES)):
            centred = np.nan_to_num(outcomes[part] - mean)
            filled = np.tile(centred + mean, (len(nodes), 1, 1))
            filled[..., holes] += (nodes[:, None] - centred @ whitening.T @ basis) @ steps
            terms = whole(filled.reshape(-1, len(mean))).reshape(len(nodes), len(part))
            logs[part] = log_sum(terms + log_weights[:, None]) + np.linalg.slogdet(steps)[1]
    return logs


def _nodes(dimensions: int) -> tuple[Floats, Floats]:
    """Points, and the logs of their weights, for a heavy-tailed integrand of unit variance."""
    if dimensions == 1:
        end = np.arcsinh(_REACH / _CORE)
        places, step = np.linspace(-end, end, _LINE_NODES, retstep=True)
        return _CORE * np.sinh(places)[:, None], np.log(_CORE * np.cosh(places) * step)
    from scipy import stats  # late: it is slow to import

    uniform = stats.qmc.Sobol(dimensions, seed=0).random(_SOBOL_NODES)
    proposal = stats.t(_DEGREES, scale=_CORE)
    points = proposal.ppf(uniform)
    return points, -proposal.logpdf(points).sum(axis=1) - np.log(_SOBOL_NODES)
