"""Distances between generated and observed marginals, by the estimators of Appendix C."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats


@dataclass(frozen=True, eq=False)
class Distances:
    """One entry an asset."""

    tvd: Floats
    ks: Floats


def standardised(rows: Floats) -> Floats:
    rows = np.ldexp(rows, -np.frexp(np.nanmax(np.abs(rows), axis=0))[1])  # squares stay finite
    return (rows - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0, ddof=1)


def sorted_columns(rows: Floats) -> Floats:
    """Shape (N, rows), each asset in ascending order, and then its NaN."""
    columns = np.array(rows.T, order="C")
    columns.sort()
    return columns


def distances(observed: Floats, generated: Floats, bins: int) -> Distances:
    """TVD on equal bins over both samples' range, and the two-sample KS statistic.

    Both arguments come from `sorted_columns`.

    >>> found = distances(np.array([[0.0, 1, 2, 3]]), np.array([[2.0, 3]]), bins=2)
    >>> found.tvd, found.ks
    (array([0.5]), array([0.5]))
    """
    tvd, ks = np.full((2, len(observed)), np.nan)
    for asset, (data, model) in enumerate(zip(observed, generated, strict=True)):
        if not len(data := data[: data.searchsorted(np.nan)]):
            continue
        steps = np.arange(len(data) + 1) / len(data)
        edges = np.linspace(min(data[0], model[0]), max(data[-1], model[-1]), bins + 1)[1:-1]
        below = data.searchsorted(edges) / len(data) - model.searchsorted(edges) / len(model)
        tvd[asset] = np.abs(np.diff(below, prepend=0, append=0)).sum() / 2
        # The gap between two step functions peaks just at, or just before, a step of either one.
        at, before = (model.searchsorted(data, side) / len(model) for side in ("right", "left"))
        ks[asset] = max((steps[1:] - at).max(), (before - steps[:-1]).max())
    return Distances(tvd, ks)


def effective_size(observed_rows: int | np.ndarray, generated_rows: int) -> Floats:
    """nm/(n + m): a two-sample KS statistic is distributed as that of one sample of this size."""
    return np.maximum(
        1, np.round(observed_rows * generated_rows / (observed_rows + generated_rows))
    )


def ks_p_values(ks: Floats, size: Floats) -> Floats:
    """Kolmogorov's distribution, without scipy.stats, whose import is a fifth of a small run.

    A small p is twice the exact one-sided one. A large one takes Vrbik's correction for the size.
    """
    from scipy.special import kolmogorov, smirnov

    scaled, one_sided = ks * np.sqrt(size), smirnov(size.astype(int), ks)
    corrected = kolmogorov(scaled + 1 / (6 * np.sqrt(size)) + (scaled - 1) / (4 * size))
    return np.where(one_sided < 0.05, 2 * one_sided, corrected)


def perfect_distances(replicas: Floats, generated: Floats, bins: int) -> Distances:
    """What sampling noise alone scores: the mean over `replicas`, shape (repeats, rows, N).

    Each replica is the model's own stand-in for the data, and is standardised as the data is.
    """
    found = [distances(sorted_columns(standardised(rows)), generated, bins) for rows in replicas]
    return Distances(np.mean([d.tvd for d in found], 0), np.mean([d.ks for d in found], 0))
