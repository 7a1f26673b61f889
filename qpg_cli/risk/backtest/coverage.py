"""Tests of a series of VaR and ES forecasts against the losses that followed."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qpg_cli.optics import Floats

BASEL_DAYS, BASEL_LEVEL = 250, 0.99
# The chance of no more breaches than were seen, at which each zone ends.
_ZONES = {"green": 0.95, "yellow": 0.9999, "red": np.inf}


@dataclass(frozen=True)
class Coverage:
    """A small `kupiec_p` says that the count is wrong; a small `independence_p`, that a breach
    changes the chance of one on the next day (Christoffersen). A lower `pinball` loss is better.
    """

    breaches: int
    expected: float
    kupiec_p: float
    independence_p: float
    pinball: float


@dataclass(frozen=True)
class TrafficLight:
    """Of the 99% VaR over the last `days`, and over the worst stretch of that length."""

    zone: str
    breaches: int
    days: int
    worst_zone: str
    worst_breaches: int


@dataclass(frozen=True)
class ShortfallTest:
    """Acerbi and Székely's Z₂, which is 0 for a right ES. A small `p` says that ES is too low."""

    z: float | None
    p: float | None


def coverage(losses: Floats, var: Floats | float, level: float) -> Coverage:
    """Over the days whose loss is not NaN."""
    excess = (losses - var)[~np.isnan(losses)]
    is_breach, chance = excess > 0, 1 - level
    days, breaches = len(excess), int(is_breach.sum())
    counts = np.array([days - breaches, breaches])
    kupiec = _log_likelihood(counts) - counts @ np.log([level, chance])
    pairs = np.bincount(2 * is_breach[:-1] + is_breach[1:], minlength=4).reshape(2, 2)
    independence = sum(map(_log_likelihood, pairs)) - _log_likelihood(pairs.sum(axis=0))
    pinball = float(np.sum(excess * (is_breach - chance)) / max(days, 1))
    expected = round(days * chance, 9)
    return Coverage(breaches, expected, _ratio_test(kupiec), _ratio_test(independence), pinball)


def _log_likelihood(counts: np.ndarray) -> float:
    """At its highest, for outcomes that were seen this often."""
    return float(special.xlogy(counts, counts / max(counts.sum(), 1)).sum())


def _ratio_test(log_ratio: float) -> float:
    return float(special.chdtrc(1, max(2 * log_ratio, 0)))


def traffic_light(losses: Floats, var_99: Floats) -> TrafficLight:
    days = min(len(losses), BASEL_DAYS)
    counts = np.convolve(losses > var_99, np.ones(days, int), "valid")
    last, worst = int(counts[-1]), int(counts.max())
    return TrafficLight(basel_zone(last, days), last, days, basel_zone(worst, days), worst)


def basel_zone(breaches: int, days: int = BASEL_DAYS) -> str:
    """
    >>> [basel_zone(breaches) for breaches in (4, 5, 9, 10)]
    ['green', 'yellow', 'yellow', 'red']
    """
    chance = special.bdtr(breaches, days, 1 - BASEL_LEVEL) if breaches else 0
    return next(zone for zone, end in _ZONES.items() if chance < end)


def shortfall_test(losses: Floats, var: Floats, es: Floats, level: float) -> ShortfallTest:
    """The p-value is one-sided, by the normal approximation. ES must be a loss for a ratio."""
    if not (es > 0).all():
        return ShortfallTest(None, None)
    ratios, chance = (losses / es)[losses > var], 1 - level
    z = 1 - ratios.sum() / (len(losses) * chance)
    # If ES is right, the ratios have mean 1. Only their spread is taken from the data.
    spread = 1 + ratios.var() / ratios.mean() ** 2 if len(ratios) else 1
    error = np.sqrt((spread / chance - 1) / len(losses))
    return ShortfallTest(float(z), float(special.ndtr(z / error)))
