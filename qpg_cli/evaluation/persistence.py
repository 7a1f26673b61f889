"""How rows depend on earlier ones: in their values, and in the sizes of their moves."""

import numpy as np

from qpg_cli.optics import Floats

# Enough for a test to see volatility clustering, which is weak at any one lag and lasts for weeks.
_TESTED_LAGS = 10


def autocorrelations(rows: Floats, lags: int) -> Floats:
    """Shape (lags, columns), from lag 1. A missing cell adds nothing."""
    centred = np.nan_to_num(rows - np.nanmean(rows, axis=0))
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    spectrum = np.abs(np.fft.rfft(centred, 2 * len(rows), axis=0)) ** 2
    products = np.fft.irfft(spectrum, axis=0)[: lags + 1]
    return products[1:] / np.where(products[0] > 0, products[0], 1)


def size_ranks(rows: Floats) -> Floats:
    """Ranks, so that two extreme days in a row do not pass for a pattern."""
    sizes = np.abs(rows - np.nanmedian(rows, axis=0))
    ranks = np.empty(rows.shape)
    for own, column, ordered in zip(ranks.T, sizes.T, np.sort(sizes.T), strict=True):
        own[:] = ordered.searchsorted(column) + ordered.searchsorted(column, "right")  # ties share
    return np.where(np.isnan(rows), np.nan, ranks)


def clustering_scores(rows: Floats) -> Floats:
    """For each column, about a unit normal if rows are independent, and large if moves cluster."""
    lags = min(_TESTED_LAGS, len(rows) - 1)
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    return autocorrelations(size_ranks(rows), lags).sum(axis=0) * np.sqrt(counts / lags)


def block_length(rows: Floats) -> int:
    """For a circular bootstrap, by Politis and White's rule: at least n^⅓, and at most n/5.

    The values and their sizes each call for a length, and the longer one is taken.
    """
    count, stretch = len(rows), 1.0
    for series in (rows, size_ranks(rows)):
        mean = autocorrelations(series, count // 5).mean(axis=1)
        lasting = mean[: np.argmax(np.append(mean, 0) < 2 / np.sqrt(count))]
        bias, variance = 2 * lasting @ np.arange(1, len(lasting) + 1), 1 + 2 * lasting.sum()
        stretch = max(stretch, 1.5 * (bias / variance) ** 2)
    return round(min((stretch * count) ** (1 / 3), count / 5))
