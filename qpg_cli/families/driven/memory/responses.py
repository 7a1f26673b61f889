"""What one shock does to later volatility: paths with it, against the same paths without."""

import numpy as np

from qpg_cli.families.driven.memory.filter import Filter
from qpg_cli.families.driven.memory.long_run import Draw, daily_innovations
from qpg_cli.families.driven.memory.paths import Paths
from qpg_cli.optics import Floats
from qpg_cli.optics.memory import Responses

_SHOCK, _DAYS = 4.0, 250


def shock_responses(filter: Filter, draw: Draw) -> Responses:
    innovations = np.array(list(daily_innovations(draw, len(filter.mean), _DAYS)))
    _, modes, count = innovations.shape
    # Each path's own jump is that of one asset, in turn.
    shocks = 1 + np.arange(count) % max(modes - 1, 1)
    usual = _sizes(filter, innovations[0], innovations)

    def of_the_market(shock: float) -> Floats:
        first = innovations[0].copy()
        first[0] = shock
        return _sizes(filter, first, innovations)[0] / usual[0]

    own = None
    if modes > 1:
        first = innovations[0].copy()
        first[shocks, np.arange(count)] = -_SHOCK
        own = _sizes(filter, first, innovations)[1] / usual[1]
    drift = filter.drift
    gain = drift.gains.sum()
    # A change in correlation that lasts is followed up to this share, at about this rate.
    share, rate = gain / (1 + gain), drift.rates @ drift.gains * (1 + gain) / (gain or 1)
    half_life = float(np.log(2) / rate) if gain else None
    return Responses(_SHOCK, of_the_market(-_SHOCK), of_the_market(_SHOCK), own, share, half_life)


def _sizes(filter: Filter, first: Floats, innovations: Floats) -> Floats:
    """On each later day, the mean absolute move of the market, and of each path's own asset."""
    days, modes, count = innovations.shape
    paths, columns = Paths(filter, filter.at_rest(), count, days), np.arange(count)
    assets = np.resize(filter.mixing.others, count) if modes > 1 else columns * 0
    paths.step(first)
    moves = (paths.step(day).moves for day in innovations[1:])
    sizes = [[filter.assets.direction @ day, day[assets, columns]] for day in moves]
    return np.abs(sizes).mean(axis=2).T
