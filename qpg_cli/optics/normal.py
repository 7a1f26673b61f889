"""The density of a multivariate normal, and of its generalisation, Student's t."""

import math

import numpy as np

from qpg_cli.optics import Floats


def elliptical_log_density(centred: Floats, factor: Floats, degrees: float = math.inf) -> Floats:
    """Of each row's observed cells, for the scatter matrix L·Lᵀ. `factor` is the triangular L.

    >>> elliptical_log_density(np.array([[0, np.nan]]), np.eye(2)).round(3)
    array([-0.919])
    """
    distances, log_volumes = mahalanobis(centred, factor)
    return radial_log_density(distances, degrees, np.sum(~np.isnan(centred), axis=1)) - log_volumes


def mahalanobis(centred: Floats, factor: np.ndarray) -> tuple[Floats, Floats]:
    """Each row's squared distance, and ½ log det of the scatter matrix, over its observed cells."""
    is_missing, whitening = np.isnan(centred), np.linalg.inv(factor)
    whitened = np.where(is_missing, 0, centred) @ whitening.T
    log_volumes = np.full(len(centred), np.log(factor.diagonal()).sum())
    # Integrating over the missing cells projects their directions out of the whitened row.
    for rows in rows_by_pattern(is_missing):
        basis, triangle = np.linalg.qr(whitening[:, is_missing[rows[0]]])
        whitened[rows] -= whitened[rows] @ basis @ basis.T
        log_volumes[rows] += np.log(np.abs(triangle.diagonal())).sum()
    return np.einsum("ij,ij->i", whitened, whitened), log_volumes


def rows_by_pattern(is_missing: np.ndarray) -> list[list[int]]:
    """The rows that lack some cells, grouped by which they lack."""
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(is_missing.any(axis=1)).tolist():
        groups.setdefault(is_missing[row].tobytes(), []).append(row)
    return list(groups.values())


def radial_log_density(distances: Floats, degrees: float, dimensions: np.ndarray) -> Floats:
    """At these squared distances, with the identity for a scatter matrix."""
    if math.isinf(degrees):
        return -(distances + dimensions * math.log(2 * math.pi)) / 2
    from scipy.special import gammaln  # late: a normal needs no SciPy

    power = (degrees + dimensions) / 2
    constant = gammaln(power) - gammaln(degrees / 2) - dimensions / 2 * math.log(degrees * math.pi)
    return constant - power * np.log1p(distances / degrees)


def inverse_root(correlation: Floats) -> Floats:
    """The symmetric matrix that leaves standardised rows uncorrelated, and so nearest to them."""
    variances, axes = np.linalg.eigh(correlation)
    return axes / np.sqrt(variances) @ axes.T
