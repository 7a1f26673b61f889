"""Giving long paths the data's volatility.

Feedback multiplies an error of 1% in a shock's width about tenfold in the long run, and the
likelihood does not fix the widths that closely. So paths are walked while a controller holds each
shock's mean square at the data's, and the widths that it settles on are kept.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from qpg_cli.families.driven.memory.filter import Filter
from qpg_cli.families.driven.memory.paths import Paths
from qpg_cli.optics import Floats

Draw = Callable[[int, np.random.Generator], Floats]

_DAYS, _SETTLING_DAYS, _DAYS_A_DRAW = 400, 100, 50
_GAIN = 0.01  # a day, on the logarithm of a width
# Of a logarithm. Widening costs likelihood, whereas narrowing may be what keeps paths stable.
_MOST_NARROWING, _MOST_WIDENING = 0.15, 0.04
# A few wild paths make much of the market's mean square. With this much more, the typical path
# has the data's, and a VaR allows for the fit's own error.
_MARKET_ALLOWANCE = 1.12


def steadying_paths(modes: int) -> int:
    return int(np.clip(2**13 // modes, 128, 1024))


def daily_innovations(draw: Draw, modes: int, days: int) -> Iterator[Floats]:
    """Shape (N, paths) a day, and the same at every call, so that a fit can be repeated."""
    rng, count = np.random.default_rng(0), steadying_paths(modes)
    for start in range(0, days, _DAYS_A_DRAW):
        drawn = draw(min(_DAYS_A_DRAW, days - start) * count, rng).reshape(-1, count, modes)
        yield from np.ascontiguousarray(drawn.transpose(0, 2, 1), np.float32)


def steadied(filter: Filter, sized: Floats, draw: Draw) -> Filter:
    """`sized` are the training rows' shocks, and `draw` gives the circuit's innovations."""
    target, count = np.nanmean(sized**2, axis=1), steadying_paths(len(sized))
    target[0] *= _MARKET_ALLOWANCE
    paths = Paths(filter, filter.at_rest(), count, _DAYS)
    change, changes = np.zeros(len(sized)), []
    for innovations in daily_innovations(draw, len(sized), _DAYS):
        step = paths.step(innovations)
        change = change - _GAIN * (np.mean(step.sized**2, axis=1) / target - 1)
        change = np.clip(change, -2 * _MOST_NARROWING, 2 * _MOST_WIDENING)
        paths.filter = replace(filter, widths=filter.widths * np.exp(change))
        changes.append(change)
    settled = np.clip(np.mean(changes[_SETTLING_DAYS:], axis=0), -_MOST_NARROWING, _MOST_WIDENING)
    return replace(filter, widths=filter.widths * np.exp(settled))
